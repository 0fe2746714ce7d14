"""What a column's name suggests about its role, in English and Chinese."""

import re

from .cells import casefold_cell


class NamePattern:
    """Matches a name's words, ignoring case, punctuation and a unit in brackets."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern)

    def matches(self, name: str) -> bool:
        words = casefold_cell(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
        words = re.sub(r"(?<=.)[(\[].*[)\]]", "", words)
        return bool(self._pattern.fullmatch(re.sub(r"[\s_.:?-]+", " ", words).strip()))


_OUTPUT_WORDS = "y|targets?|labels?|outputs?|out|输出|目标|标签"

EXPLICIT_TARGET = NamePattern(r"(class |类别|分类)?(labels?|标签)|targets?( class)?|目标(值|变量)?")
OUTCOME = NamePattern(
    r"class(es)?|outputs?|outcome|response|result|species|variety|diagnosis|survived|churn|exited"
    r"|y( train)?|输出|因变量|好瓜|品种|物种|.{0,4}(类别|结果)|分类|诊断"
)
PREDICTED_QUANTITY = NamePattern(
    r"(.* )?(price|sales|demand|yield|quality|strength|charges|salary|profit|mpg|medv)"
    r"|.{0,4}(价格|房价|销量|销售额|产量|需求量?|强度)"
)
NUMBERED_OUTPUT = NamePattern(rf"({_OUTPUT_WORDS}) ?\d+")
CLASS_LABEL = NamePattern(
    r"(.* )?(labels?|class(es)?|species|variety|category|type|kind|digit|letter|cluster)( id)?"
    r"|.*(标签|类别|种类|类型|品种|物种|分类)"
)
CATEGORY_CODE = NamePattern(
    r"(.* )?(id|code|type|category|kind|region|district|colou?r|brand|zip(code)?|postcode|origin)"
    r"|.*(代码|编码|编号|类型|类别|种类|地区|颜色|品牌|邮编)"
)
IDENTIFIER = NamePattern(
    r"(.* )?id|no|nr|#|index|idx|row|unnamed 0|serial|.*号"
    r"|(row|serial|sample|patient|case|student|record|hospital)( code)? ?(number|num|no|nr)"
)
REMARK = NamePattern(r"remarks?|notes?|comments?|description|备注|说明|注释")
YEAR = NamePattern(r"year|yr|年份?|年度")
DATE = NamePattern(r"(.* )?(date|datetime|day|month|time|timestamp)|.*(日期|时间戳?)|年月|月份")
COUNTED_QUANTITY = NamePattern(
    r"[xt] ?\d*|time|age|(year|quarter|month|week|day|hour|minute|second|step|cycle)s?"
    r"|第?[年月周天日](数|份|次|龄)?|时间|时刻|小时|季度"
)


def is_target_name(name: str) -> bool:
    return EXPLICIT_TARGET.matches(name) or OUTCOME.matches(name)
