"""The desk: IDLE's web app for requesters, experts and workers. Every decision is the engine's."""

from crowd_pipeline.desk.app import create_app
from crowd_pipeline.desk.server import password_link, serve
from crowd_pipeline.desk.state import Options

__all__ = ["Options", "create_app", "password_link", "serve"]
