"""The queue's logger, where daskqueue's programs look for it."""

import logging

logger = logging.getLogger("octavo.queue")

__all__ = ["logger"]
