"""LP007 to LP010: the flows that a change stops, lets in or shrinks, as one problem a cause."""

from .analysis import TrafficAnalysis

__all__ = ["TrafficAnalysis"]
