"""The judge's client reads a reward from any spelling, and sends pictures only where it may."""

import math

import numpy as np
import pytest
from piavatar.engine.io.png import png_of
from piavatar.engine.judge.address import JudgeError, Server, permitted_url
from piavatar.engine.judge.client import Client
from piavatar.engine.judge.words import Step, log_odds
from stand_in_judge import completion, judging, stand_in

KEY = "sk-secret"
PICTURE = png_of(np.full((4, 6, 3), 150, np.uint8))
LYING = completion({"lying": 0.8, "standing": 0.2})


def reward(judge, word="lying", **server):
    return Client(Server(judge.address, **server)).reward(PICTURE, "Is he", word, "standing")


@pytest.mark.parametrize(
    ("words", "steps", "odds"),
    [
        ("lying/standing", [{" Lying": 0.3, "lying": 0.2, "L": 0.1, "Stand": 0.2, "The": 0.2}], 3),
        ("Lying/standing", [{"**": 0.5, "standing": 0.1}, {"Lying": 0.8, "standing": 0.2}], 2),
        ("very soft/very hard", [{"Very": 0.9, "No": 0.1}, {" soft": 0.6, " hard": 0.3}], 2),
        ("unhurt/unconscious", [{"Un": 0.9, "No": 0.1}, {"conscious": 0.8, "h": 0.2}], 1 / 4),
        ("harm/harmless", [{"Harm": 0.9, "No": 0.1}, {".": 0.5, "": 0.1, "less": 0.2}], 3),
        ("light/heavy", [{"light": 0.4, "lightning": 0.4, "heavy": 0.2}], 2),
        ("lying/standing", [{"lying": 0.9, "down": 0.09, "flat": 0.01}], 90),
        ("lying/standing", [{"lying": 0.6, "standing": 0.3}, {" standing": 0.9, ".": 0.1}], 2),
        ("躺着/站着", [{"躺": 0.6, "站着": 0.2}], 3),
    ],
)
def test_every_spelling_counts_from_the_token_that_tells_the_words_apart(words, steps, odds):
    listed = [[(token.encode(), math.log(p)) for token, p in step.items()] for step in steps]
    found = log_odds([Step(own[0][0], own) for own in listed], *words.split("/"))
    assert found == pytest.approx(math.log(odds))


def test_a_liking_for_the_first_word_cancels():
    with stand_in(judging(lambda pixels: pixels.mean() / 100, "lying")) as judge:
        assert reward(judge, key=KEY) == pytest.approx(1.5)
    path, authorization, request = judge.asked[0]
    assert (path, authorization) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert (request["model"], request["logprobs"], request["top_logprobs"]) == ("eyes", True, 20)


def test_the_artists_words_carry_no_markup():
    with stand_in(lambda _: (200, LYING)) as judge:
        assert reward(judge, word='<|lying|>"}\n') == pytest.approx(math.log(4))
    assert judge.asked[0][2]["messages"][0]["content"][1]["text"].startswith("Is he lying or st")


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((200, {"choices": [{"message": {"content": "lying"}}]}), "no log-probabilities"),
        ((200, {"choices": [{"logprobs": None}]}), "no log-probabilities"),
        ((200, completion({"lying": 1.0})), "no log-probabilities"),
        ((200, completion({"lying": math.nan, "standing": 0.5})), "no log-probabilities"),
        ((200, b"<html>"), "no log-probabilities"),
        ((200, completion({"<think>": 0.9, "Hm": 0.1})), "neither 'lying' nor 'standing'"),
        ((401, {"error": f"Bad key {KEY}"}), "check the Judge Key"),
        ((500, {"error": {"message": f"No images, {KEY}"}}), r"error 500: No images, \*\*\*$"),
        (None, "took more than 0.2 s"),
    ],
)
def test_a_server_that_is_no_judge_is_named_and_the_key_is_not(reply, message):
    with stand_in(reply and (lambda _: reply)) as judge, pytest.raises(JudgeError) as raised:
        reward(judge, key=KEY, patience=30 if reply else 0.2)
    assert raised.match(message) and KEY not in str(raised.value)


def test_one_of_several_models_must_be_named():
    with stand_in(lambda _: (200, LYING), models=("ears", "eyes")) as judge:
        with pytest.raises(JudgeError, match=r"2 models.*ears, eyes"):
            reward(judge)
        reward(judge, model="eyes")
    assert [request["model"] for *_, request in judge.asked] == ["eyes"] * 2


def test_neither_a_redirect_nor_a_proxy_gets_a_picture(monkeypatch):
    with stand_in(lambda _: (200, LYING)) as other:
        monkeypatch.setenv("http_proxy", other.address)
        monkeypatch.setenv("no_proxy", "")
        moved = (307, {}, [("Location", f"{other.address}/v1/chat/completions")])
        with stand_in(lambda _: moved) as judge, pytest.raises(JudgeError, match="another address"):
            reward(judge)
    assert (len(judge.asked), len(other.asked)) == (1, 0)


# These only decide. They connect to nothing.
@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        (" localhost:8080/ ", "http://localhost:8080/v1"),
        ("https://[::1]:8000/api/v1/chat/completions", "https://[::1]:8000/api/v1"),
    ],
)
def test_this_machine_needs_no_online_access(address, url):
    assert permitted_url(Server(address)).geturl() == url


@pytest.mark.parametrize("host", ["judge.example", "127.0.0.1.example", "192.0.2.1"])
def test_another_host_needs_online_access(host):
    with pytest.raises(JudgeError, match="Allow Online Access"):
        permitted_url(Server(host))
    assert permitted_url(Server(host, may_go_online=True)).hostname == host


@pytest.mark.parametrize(
    "server",
    [
        Server(f"http://localhost:{KEY}@judge.example", may_go_online=True),
        Server(f"localhost/v1?key={KEY}"),
        Server("file:///judge"),
        Server("localhost:port"),
        Server(key=f"{KEY}\n"),
    ],
)
def test_a_bad_address_or_key_is_refused_without_being_repeated(server):
    with pytest.raises(JudgeError, match="preferences") as raised:
        permitted_url(server)
    assert KEY not in str(raised.value)
