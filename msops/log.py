"""MindSpore's logging functions. They write to the standard logger "msops"."""

import logging

__all__ = ["critical", "debug", "error", "get_level", "info", "warning"]

_logger = logging.getLogger("msops")
debug, info, warning, error, critical = _logger.debug, _logger.info, _logger.warning, _logger.error, _logger.critical


def get_level() -> str:
    """From "0" for debug to "4" for critical."""
    return str(max(_logger.getEffectiveLevel() // 10 - 1, 0))
