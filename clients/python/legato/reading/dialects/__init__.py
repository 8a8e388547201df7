"""An adapter for each common kind of chunk. No provider's package is imported.

Besides `read` and `rebuild`, each has `allowed`: the rule for what may pass while reasoning is hidden.
"""

from legato.reading.base import Adapter
from legato.reading.dialects.anthropic import MessageEvents
from legato.reading.dialects.bedrock import ConverseEvents
from legato.reading.dialects.chat import ChatChunks, ChatHelperEvents, MistralEvents
from legato.reading.dialects.gemini import GeminiChunks
from legato.reading.dialects.langchain import LangGraphMessages, MessageChunks
from legato.reading.dialects.ollama import OllamaChunks
from legato.reading.dialects.plain import ErrorChunks, Strings
from legato.reading.dialects.pydantic_ai import AgentEvents
from legato.reading.dialects.responses import ResponseEvents

STRINGS = Strings()
DIALECTS: tuple[Adapter, ...] = (
    STRINGS,
    ChatChunks(),
    MessageEvents(),
    ResponseEvents(),
    ChatHelperEvents(),
    MistralEvents(),
    OllamaChunks(),
    GeminiChunks(),
    ConverseEvents(),
    MessageChunks(),
    LangGraphMessages(),
    AgentEvents(),
    ErrorChunks(),
)
