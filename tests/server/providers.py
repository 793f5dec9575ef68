"""How real servers behave, for the fake to answer with. Errors are worded as each provider words them."""

import json
import math

from fake_server import Response, chat, error

TOP = {"B": 0.6, "A": 0.2, "C": 0.1, "D": 0.05}


def capable(call, top=TOP):
    """Both endpoints, with logprobs where they are asked for."""
    letter, wanted = next(iter(top)), "logprobs" in call.body
    if "messages" in call.body:
        return chat(letter, top if wanted else None)
    logprobs = {"top_logprobs": [{f" {token}": math.log(p) for token, p in top.items()}]} if wanted else None
    return Response({"model": "served-name", "choices": [{"text": f" {letter}", "logprobs": logprobs}]})


def without_logprobs(call):
    response = capable(call)
    response.body["choices"][0]["logprobs"] = None
    return response


def refusing(when, refusal, otherwise=capable):
    refuse = refusal if callable(refusal) else lambda _: refusal
    return lambda call: refuse(call) if when(call) else otherwise(call)


def named(name):
    return lambda call: Response(capable(call).body | {"model": name})


def until(count, refusal, otherwise=capable):
    """So many answers, and then only refusals."""
    left = iter(range(count))
    return refusing(lambda _: next(left, None) is None, refusal, otherwise)


def openai(status, message, **details):
    return Response({"error": {"message": message, "type": "invalid_request_error", **details}}, status)


def through_openrouter(response, status=None):
    metadata = {"raw": json.dumps(response.body), "provider_name": "Azure"}
    body = {"error": {"message": "Provider returned error", "code": response.status, "metadata": metadata}}
    return Response(body, status or response.status)


CHAT_ONLY = openai(404, "This is a chat model and not supported in the v1/completions endpoint.")
NO_TEMPLATE = error(400, "As of transformers v4.44, default chat template is no longer allowed, so you must provide a chat template if the tokenizer does not define one.")  # noqa: E501 # fmt: skip
AT_LEAST_16 = openai(
    400,
    "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got 4 instead.",
)
ONLY_TEMPERATURE_1 = openai(
    400,
    "Unsupported value: 'temperature' does not support 0 with this model. Only the default (1) value is supported.",  # noqa: E501
)
CAPS_OF_LOGPROBS = {
    "Alibaba": (5, error(400, "Invalid 'top_logprobs': 20. Expected an integer in range [0, 5]")),
    "vLLM": (5, Response({"object": "error", "message": "Cannot request more than 5 logprobs."}, 400)),
    "Together": (1, error(400, "20 is greater than the maximum of 1 - 'logprobs'")),
    "no number": (5, error(400, "Invalid top_logprobs and logprobs value")),
    "ten": (10, error(400, "top_logprobs must be between 0 and 10")),
}
QUOTAS = {
    "OpenAI": openai(429, "You exceeded your current quota.", code="insufficient_quota"),
    "OpenRouter": Response({"error": {"code": 402, "message": "Insufficient credits"}}, 402),
    "Anthropic": error(400, "Your credit balance is too low to access the Anthropic API."),
    "a lasting rate limit": error(429, "Rate limit reached"),
}
AZURE_FILTER = openai(400, "The response was filtered", param="prompt", code="content_filter")
LLAMA_CPP_TOO_LONG = error(400, "request (901 tokens) exceeds the available context size (512 tokens)")
REFUSALS_OF_ONE_PROMPT = {
    "Azure's filter": (AZURE_FILTER, "content filter"),
    "the same behind OpenRouter": (through_openrouter(AZURE_FILTER, 200), "The response was filtered"),
    "OpenRouter's moderation": (error(403, "Your chosen model requires moderation"), "content filter"),
    "a filtered answer": (chat("B", TOP, finish="content_filter"), "content filter"),
    "a filtered answer with no message": (
        Response({"choices": [{"finish_reason": "content_filter"}]}),
        "filter",
    ),
    "a refusal": (chat(None, TOP, refusal="A question I cannot help with"), "the model refused"),
    "llama.cpp's context": (LLAMA_CPP_TOO_LONG, "too long"),
    "vLLM's context": (
        error(400, "'max_tokens' is too large. This model's maximum context length is 8"),
        "too long",
    ),
    "a proxy's limit": (Response("<html>Payload Too Large</html>", 413), "too long"),
    "a reason that is new": (error(400, "computer says no"), "computer says no"),
    "a lasting complaint about logprobs": (error(400, "logprobs failed"), "logprobs failed"),
    "a crash": (error(500, "Failed to parse input"), "Failed to parse input"),
    "an abort": (chat("", finish="abort"), "the server fails on the prompt"),
    "a gateway's time-out": (error(504, "upstream timed out"), "upstream timed out"),
}


class Ollama:
    """As version 0.24.0 behaves, with a word for a token."""

    def __init__(self, fake, *, context=300, own_api=True, front_page=True):
        self.context = context
        fake.respond = self.respond
        fake.pages = {"/": Response("Ollama is running")} if front_page else {}
        fake.pages["/api/version"] = Response({"version": "0.24.0" if own_api else "0.11.4"})

    def respond(self, call):
        body = call.body
        tokens = len(
            " ".join(turn["content"] for turn in body.get("messages", [{"content": call.prompt}])).split()
        )
        templated = "messages" in body or not body.get("raw")
        token = {"token": "B" if templated else " C", "logprob": -0.5}
        if call.path.startswith("/v1"):
            response = chat("B", TOP) if "messages" in body else Response({"choices": [{"text": "B"}]})
            response.body |= {"system_fingerprint": "fp_ollama"}
            response.body["usage"] = {"prompt_tokens": min(tokens, self.context)}
            return response
        if tokens > self.context and body.get("truncate") is False:
            return Response({"error": "the input length exceeds the context length"}, 400)
        text = (
            {"message": {"content": token["token"]}} if "messages" in body else {"response": token["token"]}
        )
        logprobs = {"logprobs": [{**token, "top_logprobs": [token]}]} if body.get("logprobs") else {}
        return Response({"model": "tiny", "done": True, "done_reason": "stop", **text, **logprobs})
