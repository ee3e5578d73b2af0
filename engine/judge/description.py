"""A goal in words, and the trials that are made for it. Needs only numpy."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from ..shot import Array
from .address import Server

Quantity: TypeAlias = Literal["mass", "stiffness"]


@dataclass
class Setting:
    body: int
    quantity: Quantity


@dataclass
class View:
    frame: int  # since the first
    # (4, 4) from the world, m, to a camera's clip space. With None, the subject is followed.
    projection: Array | None = None


@dataclass
class Filming:
    subject: int  # a body
    views: list[View]  # in order: one, or four that share a picture
    aspect: float  # a view's width over its height
    colours: list[Array]  # by body: (V, 3) linear


@dataclass
class Description:
    noun: str  # what the question calls the subject
    word: str
    opposite: str
    amount: float  # 0 is the extreme that is most like the opposite, and 1 most like the word
    settings: list[Setting]  # one or two, that are searched
    filming: Filming
    server: Server
    folder: str  # for the pictures


@dataclass
class PicturedTrial:
    values: list[float]  # by setting, kg or Pa
    picture: str  # a PNG file
    reward: float | None = None  # the log-odds of the word against its opposite
    score: float | None = None  # that, on the scale of `Description.amount`


DESCRIPTION_RECORDS = (Description, Setting, Filming, View, Server)
