"""Reads recorded streams: Legato's traces, and what vLLM, SGLang, AIPerf, GuideLLM and Ollama write.

for run in read_runs(path):
    for stream in run.streams: ...
"""

from legato_lab.parsers.recognise import read_runs, read_streams
from legato_lab.parsers.streams import Run, Stream

__all__ = ["Run", "Stream", "read_runs", "read_streams"]
