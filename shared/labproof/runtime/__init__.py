"""What turns a service's handlers into a running replica."""

from labproof.runtime.parts import Endpoint, Every, Job, Lifespan, Part, Ports, Worker

__all__ = ["Endpoint", "Every", "Job", "Lifespan", "Part", "Ports", "Worker"]
