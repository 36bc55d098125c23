"""Models behind an HTTP API. Importing or constructing one loads no SDK and needs no key."""

from thinkact.core.errors import InputError
from thinkact.core.model import Model
from thinkact.models.hosted.anthropic import Anthropic
from thinkact.models.hosted.chat import Gemini, OpenAIChat
from thinkact.models.hosted.model import HostedModel
from thinkact.models.hosted.ollama import Ollama
from thinkact.models.hosted.responses import OpenAIResponses
from thinkact.models.hosted.service import OPENAI

__all__ = ["Anthropic", "Gemini", "Ollama", "OpenAIChat", "OpenAIResponses"]

_CLASSES: dict[str, type[HostedModel]] = {
    kind.provider: kind for kind in (OpenAIChat, OpenAIResponses, Anthropic, Gemini, Ollama)
}
PROVIDERS = ("openai", *_CLASSES)


def hosted_model(provider: str, name: str) -> Model:
    """Return the model that `provider:name` selects."""
    if provider not in PROVIDERS:
        raise InputError(f'There is no provider "{provider}". Use one of: {", ".join(PROVIDERS)}.')
    if provider != "openai":
        return _CLASSES[provider](name)
    # OpenAI's newest models call tools only through Responses, which few other servers have.
    model = OpenAIResponses(name) if OPENAI.is_own(OPENAI.address()) else OpenAIChat(name)
    model.name = f"openai:{name}"
    return model
