import re

from backprop_playground.lessons.catalog import load_catalog
from backprop_playground.web.manual import get_manual_pages


def test_manual_links_anchors_and_pictures_resolve(client):
    assert 'href="manual"' in client.get("/").text
    assert client.get("/manual").is_success
    pages = get_manual_pages()
    urls = {url for page in pages.values() for url in re.findall(r'"(manual/[^"]+)"', page.html)}
    assert "manual/images#the-mnist-table" in urls
    for url in urls | {"manual/pictures/microscope.png"}:
        path, _, anchor = url.partition("#")
        response = client.get(f"/{path}")
        assert response.is_success, url
        assert not anchor or f'id="{anchor}"' in response.text, url
    for path in ("/manual/missing", "/manual/pictures/missing.png"):
        assert client.get(path).status_code == 404


def test_topic_map_links_every_lesson_and_its_page(client, tmp_path):
    table = client.get("/lessons").text.partition('id="topics"')[2].partition("</table>")[0]
    assert (
        set(re.findall(r'href="lessons/([\w-]+)"', table)) == load_catalog(tmp_path).lessons.keys()
    )
    (row,) = [row for row in table.split("<tr>") if "MNIST and RBM" in row]
    assert re.findall(r'href="([^"]+)"', row) == ["lessons/digits", "lessons/pretraining", "images"]
