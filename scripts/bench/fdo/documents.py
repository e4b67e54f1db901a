"""Seeded JSON and XML inputs. Those for training and for measuring differ in shape."""
import json
import random
from typing import Any
from xml.etree import ElementTree

WORDS = ("the of trace branch profile and compiler a loop to in call inline cold hot "
         'R&D <tag> "quoted" naïve').split()


def sentence(draw: random.Random, most_words: int) -> str:
    return " ".join(draw.choices(WORDS, range(len(WORDS), 0, -1), k=draw.randint(1, most_words)))


def orders(count: int) -> list[dict[str, Any]]:
    """Flat records of one shape."""
    draw = random.Random(1)
    return [{"id": number, "customer": sentence(draw, 2), "paid": draw.random() < 0.7,
             "total": draw.randrange(9999) / 4, "note": sentence(draw, 8),
             "items": [{"code": draw.randrange(10**6), "name": sentence(draw, 3)}
                       for _ in range(draw.randrange(4))]} for number in range(count)]


def threads(count: int) -> list[dict[str, Any]]:
    """Posts with replies, to some depth."""
    draw = random.Random(2)

    def post(depth: int) -> dict[str, Any]:
        return {"id": draw.randrange(10**9), "score": draw.randint(-20, 300),
                "edited": draw.choice([None, False, True]), "note": sentence(draw, 14),
                "replies": [post(depth - 1) for _ in range(draw.randint(0, depth))]}
    return [post(3) for _ in range(count)]


def as_json(records: list[dict[str, Any]], indent: int | None) -> bytes:
    return json.dumps(records, indent=indent).encode()


def add_elements(parent: ElementTree.Element, tag: str, records: list[dict[str, Any]]) -> None:
    for record in records:
        element = ElementTree.SubElement(parent, tag)
        for name, value in record.items():
            if isinstance(value, list):
                add_elements(element, name, value)
            elif name == "note":
                ElementTree.SubElement(element, name).text = value
            else:
                element.set(name, str(value))


def as_xml(records: list[dict[str, Any]]) -> bytes:
    root = ElementTree.Element("list")
    add_elements(root, "entry", records)
    return ElementTree.tostring(root, "unicode").encode()
