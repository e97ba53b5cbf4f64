"""Reading and checking the config, schema and secret files."""

from gateway.config.load import Config, Source, load
from gateway.config.problems import ConfigError

__all__ = ["Config", "ConfigError", "Source", "load"]
