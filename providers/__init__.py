"""What a provider plugin is written against. Every other name in this package may change."""

from providers.answers import Answer, BoxAnswer, ChoiceAnswer, Edges, Refusal, Reply, ScoreAnswer, Usage, YesNoAnswer
from providers.confidence import with_standard_confidence
from providers.errors import Fault, ProviderError, SettingsError
from providers.http import HttpProvider
from providers.http_reply import HttpReply
from providers.provider import Provider, Settings
from providers.questions import Box, Choice, Image, Question, Request, Score, YesNo, as_text

__all__ = [
    "Answer",
    "Box",
    "BoxAnswer",
    "Choice",
    "ChoiceAnswer",
    "Edges",
    "Fault",
    "HttpProvider",
    "HttpReply",
    "Image",
    "Provider",
    "ProviderError",
    "Question",
    "Refusal",
    "Reply",
    "Request",
    "Score",
    "ScoreAnswer",
    "Settings",
    "SettingsError",
    "Usage",
    "YesNo",
    "YesNoAnswer",
    "as_text",
    "with_standard_confidence",
]
