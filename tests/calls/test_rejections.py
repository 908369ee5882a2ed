"""What each error of a server means, and the cures for the fields that it rejects."""

import pytest

from banc.calls.request import SYSTEM, WARM_UP
from banc.question import Image
from tests.calls.calling import ask, find_contender, send, send_cured, toml
from tests.fake_server import DROP, Script, failure, stream, whole

SCHEMA = {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"], "additionalProperties": False}
TOOLS = [{"type": "function", "function": {"name": "f", "parameters": SCHEMA}}]
IMAGES = (Image("digest", "image/png", b"png"),)


def gemini_429(*details):
    return whole([{"error": {"code": 429, "message": "You exceeded your current quota", "details": details}}], 429)


@pytest.mark.parametrize(
    ("script", "kind", "wait_s"),
    [
        (failure(429, "slow down"), "busy", None),
        (failure(429, "slow down", retry_after="7.5"), "busy", 7.5),
        (failure(429, "slow down", retry_after="7", retry_after_ms="250"), "busy", 7),
        (failure(429, "slow down", retry_after="1", retry_after_ms="0"), "busy", 1),
        (failure(429, "slow down", retry_after="1", retry_after_ms="1500"), "busy", 1.5),
        (failure(429, "slow down", retry_after="soon", retry_after_ms="0"), "busy", None),
        (gemini_429({"quotaId": "RequestsPerMinute"}, {"retryDelay": "45.8s"}), "busy", 45.8),
        (failure(402, "in flight", retry_after="1"), "passing", 1),
        (failure(529, "overloaded"), "passing", None),
        (failure(503, "Loading model"), "passing", 5),
        (Script([DROP], status=None), "passing", None),
    ],
)
def test_a_passing_fault_bears_the_delay_asked_for(server, script, kind, wait_s):
    fault = ask(server, script).fault
    assert (fault.kind, fault.wait_s) == (kind, wait_s)


TOO_LARGE = "Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 9000"
RAW = {"message": "Provider returned error", "metadata": {"raw": '{"error": {"message": "prompt is too long"}}'}}


@pytest.mark.parametrize(
    ("script", "kind", "fix"),
    [
        (failure(401, "Incorrect API key"), "fatal", "BANC_API_KEY"),
        (whole({"detail": "Invalid credentials"}, 403), "lasting", "BANC_API_KEY"),
        (whole([{"error": {"code": 400, "message": "API key not valid."}}], 400), "fatal", "BANC_API_KEY"),
        (failure(404, "model 'm' not found"), "fatal", "model's name"),
        (whole({"object": "error", "message": "Invalid model: m"}, 400), "fatal", "model's name"),
        (whole({"error": {"type": "insufficient_quota", "message": "x", "code": None}}, 429), "fatal", "quota"),
        (gemini_429({"quotaId": "RequestsPerDayPerProject"}, {"retryDelay": "2s"}), "fatal", "quota"),
        (failure(429, "Limit reached on tokens per day (TPD)", retry_after="9"), "fatal", "quota"),
        (failure(402, "Insufficient Balance"), "fatal", "credit"),
        (failure(429, "later", retry_after="3600"), "fatal", "3600 s"),
        (failure(500, "the request exceeds the available context size"), "question", "--ctx-size"),
        (whole({"error": "Cannot truncate prompt with n_keep (5000) >= n_ctx (4096)"}, 400), "question", "--ctx-size"),
        (whole({"error": RAW}, 400), "question", "HTTP 400: “Provider returned error prompt is too long”. Give"),
        (failure(413, TOO_LARGE), "question", "in a minute"),
        (failure(429, TOO_LARGE), "question", "in a minute"),
        (Script([b"<html>413</html>"], 413), "question", "larger than the server accepts"),
    ],
)
def test_a_lasting_fault_names_its_fix(server, script, kind, fix):
    reply = ask(server, script)
    assert (reply.status, reply.fault.kind, reply.fault.cure) == ("error", kind, None) and fix in reply.error


def test_an_error_does_not_quote_the_document(server):
    document = "Le salaire de la directrice est de 9 000 euros par mois."
    assert "directrice" not in ask(server, failure(400, f"Bad input: {document}"), document=document).error


@pytest.mark.parametrize(
    "script",
    [
        failure(400, "Invalid content type. image_url is only supported by certain models."),
        failure(404, "No endpoints found that support image input"),
        failure(500, "image input is not supported - hint: you may need to provide the mmproj"),
        failure(400, "messages[1].content must be a string"),
    ],
)
def test_a_model_that_takes_no_images_fails_that_question_alone(server, script):
    reply = ask(server, script, images=IMAGES, schema=SCHEMA)
    assert (reply.fault.code, reply.fault.kind, reply.fault.cure) == ("no_images", "question", None)


@pytest.mark.parametrize("message", ["smol does not support tools", "tools param requires --jinja flag"])
def test_a_model_that_takes_no_tools_fails_that_question_alone(server, message):
    assert ask(server, failure(400, message), tools=TOOLS).fault.code == "no_tools"


@pytest.mark.parametrize(
    ("fingerprint", "path", "said", "code"),
    [
        ("fp_ollama", "/api/show", whole({"capabilities": ["completion"]}), "no_images"),
        ("fp_ollama", "/api/show", whole({"capabilities": ["completion", "vision"]}), None),
        ("fp_ollama", "/api/show", Script([b"404 page not found"], 404), None),
        ("b9000-3c585b3", "/apply-template", whole({"prompt": "user: ?"}), "no_tools"),
        ("b9000-3c585b3", "/apply-template", whole({"prompt": "tools: outil_temoin user: ?"}), None),
    ],
)
def test_an_answer_given_without_the_images_or_the_tools_is_an_error(server, fingerprint, path, said, code):
    server.queue = [stream("a", system_fingerprint=fingerprint)]
    reply = ask(server, said, images=IMAGES, tools=TOOLS)
    assert (reply.fault and reply.fault.code, server.requests[1].path) == (code, path)


MISTRAL_422 = {"detail": [{"type": "extra_forbidden", "loc": ["body", "stream_options"], "input": {"temperature": 0}}]}


@pytest.mark.parametrize(
    ("rejects", "error", "cure"),
    [
        (lambda body: "temperature" in body, {"param": "temperature", "message": "Unsupported"}, "no_temperature"),
        (lambda body: "temperature" in body, {"message": "`temperature` is deprecated"}, "no_temperature"),
        (lambda body: "stream_options" in body, {"message": MISTRAL_422}, "no_stream_options"),
        (lambda body: "top_p" not in body, {"message": "top_p must be 1 when using greedy sampling"}, "top_p_1"),
        (
            lambda body: body.get("max_completion_tokens") != 50,
            {"message": "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."},
            "cap_renamed",
        ),
        (
            lambda body: body["messages"] != [{"role": "user", "content": f"{SYSTEM}\n\n?"}],
            {"message": "Developer instruction is not enabled for models/gemma"},
            "system_in_question",
        ),
    ],
)
def test_a_rejected_field_is_adapted_once(server, rejects, error, cure):
    server.answer = lambda request: whole({"error": error}, 400) if rejects(request.body) else "a"
    contender = find_contender("m", server.url, max_tokens=50)
    outcomes = [send_cured(contender), send_cured(contender)]
    assert [(reply.departures, attempts) for reply, attempts in outcomes] == [([cure], 2), ([cure], 1)]


def test_a_cure_that_does_not_help_is_not_kept(server):
    server.queue = [failure(400, "our system dislikes this question")] * 2
    contender = find_contender("m", server.url)
    assert send_cured(contender)[0].status == "error"
    assert send(contender).departures == []


@pytest.mark.parametrize(
    ("status", "message"),
    [(400, "This response_format type is unavailable"), (500, "JSON schema conversion failed"), (422, "Bad request")],
)
def test_only_a_rejected_schema_is_left_out(server, status, message):
    odd = {"type": "object"}
    server.answer = lambda request: failure(status, message) if f"'schema': {odd}" in str(request.body) else "{}"
    contender = find_contender("m", server.url)
    outcomes = [send_cured(contender, schema=schema) for schema in (odd, odd, None, SCHEMA)]
    expected = [(["no_schema"], 2), (["no_schema"], 1), ([], 1), ([], 1)]
    assert [(reply.departures, attempts) for reply, attempts in outcomes] == expected
    formats = [server.requests[index].body["response_format"] for index in (0, -1)]
    assert [each["json_schema"]["strict"] for each in formats] == [False, True]


def test_a_schema_that_cannot_be_streamed_is_kept(server):
    refusal = failure(400, "`response_format` json_schema is not supported with streaming")
    server.answer = lambda request: refusal if request.body["stream"] and "response_format" in request.body else "{}"
    contender = find_contender("m", server.url)
    assert send_cured(contender, schema=SCHEMA)[0].departures == ["not_streamed"]
    assert "response_format" in server.requests[-1].body and send(contender).departures == []


def test_reasoning_is_turned_off_only_for_the_tools_that_need_it(server):
    server.queue = [failure(400, "Function tools with reasoning_effort are not supported for m")]
    contender = find_contender("m", server.url)
    assert send_cured(contender, tools=TOOLS)[0].departures == ["no_reasoning"]
    send(contender)
    assert [request.body.get("reasoning_effort") for request in server.requests] == [None, "none", None]


def test_a_cure_is_no_departure_when_its_call_fails(server):
    server.queue = [
        failure(400, "Function tools with reasoning_effort are not supported for m"),
        failure(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model."),
    ]
    reply, attempts = send_cured(find_contender("m", server.url), tools=TOOLS)
    assert (reply.status, reply.departures, attempts) == ("error", [], 2)


def test_history_images_and_tools_reach_the_server(server):
    ask(server, "a", "Et ici ?", history=["Bonjour", "Salut"], images=IMAGES, tools=TOOLS)
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}}
    assert server.requests[0].body["tools"] == TOOLS
    assert server.requests[0].body["messages"][1:] == [
        {"role": "user", "content": "Bonjour"},
        {"role": "assistant", "content": "Salut"},
        {"role": "user", "content": [picture, {"type": "text", "text": "Et ici ?"}]},
    ]


def test_a_format_in_extra_stays_out_of_the_warm_up(server):
    toml('[models.m]\nextra = {seed = 1, response_format = {type = "json_object"}, tools = [], tool_choice = "auto"}')
    ask(server, "a", WARM_UP)
    ask(server, "a")
    first, second = (request.body.keys() for request in server.requests)
    assert "seed" in first and second - first == {"response_format", "tools", "tool_choice"}


def test_the_lower_of_two_caps_is_sent(server):
    toml("[models.m]\nextra = {max_completion_tokens = 500}")
    send(find_contender("m", server.url, max_tokens=20))
    assert {name: cap for name, cap in server.requests[0].body.items() if "max" in name} == {"max_tokens": 20}


def test_a_rate_limit_is_never_a_prompt_too_long(server):
    words = "Rate limit reached on tokens per minute (TPM): wait, or reduce the context length."
    assert ask(server, failure(429, words)).fault.code == "rate_limit"
