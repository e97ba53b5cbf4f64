"""Reading and checking the config, schema and secret files."""

from gateway.config.load import Config, ConfigSource, load
from gateway.config.problems import ConfigError

__all__ = ["Config", "ConfigError", "ConfigSource", "load"]
