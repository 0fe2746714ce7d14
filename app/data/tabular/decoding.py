"""Detects a text file's character encoding and decodes it."""

import codecs

from ...text import UserError
from .options import Charset

CODECS: dict[Charset, str] = {
    "utf-8": "utf-8-sig",
    "utf-16": "utf-16",
    "gbk": "gb18030",
    "windows-1252": "cp1252",
}
# chardet cannot distinguish similar code pages from a few characters. These results, whose code
# pages have no accented Latin letters, are mapped to GBK, and all others to Windows-1252.
_GBK_LIKE_ENCODINGS = ("gb2312", "gb18030", "big5", "big5hkscs", "cp949", "tis-620", "ibm866")


def decode_text(content: bytes, requested_charset: Charset | None = None) -> tuple[str, Charset]:
    charset = requested_charset or _detect_charset(content)
    try:
        return content.decode(CODECS[charset]), charset
    except UnicodeError:
        if requested_charset:
            raise UserError(
                "tables.refused.encoding", field="encoding", encoding=requested_charset.upper()
            ) from None
        raise UserError("tables.refused.not_text") from None


def _is_decodable(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except UnicodeError:
        return False
    return True


def _detect_charset(content: bytes) -> Charset:
    # FF FE 00 00 is the byte order mark of UTF-32, which is not supported.
    has_utf16_bom = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    if has_utf16_bom and not content.startswith(codecs.BOM_UTF32_LE):
        return "utf-16"
    # A table has too little text for reliable statistics, so try strict decoding before chardet.
    if _is_decodable(content, "utf-8"):
        return "utf-8"
    # GB2312 is the common subset of GBK. Full GBK would also accept "Adélie" in Windows-1252.
    if _is_decodable(content, "gb2312"):
        return "gbk"
    import chardet

    encoding = (chardet.detect(content)["encoding"] or "").lower()
    is_gbk_like = encoding in _GBK_LIKE_ENCODINGS and _is_decodable(content, encoding)
    return "gbk" if is_gbk_like else "windows-1252"
