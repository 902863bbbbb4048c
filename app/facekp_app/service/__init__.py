"""The HTTP service.

A request passes ``tracing`` and ``access`` to its function in ``routes``. That opens a ``Call``,
which reads the ``uploads``, asks ``admission`` and hands the library's work to the ``workers``.
Whatever goes wrong on the way becomes a document in ``problems``.
"""

from facekp_app.service.app import create_app

__all__ = ["create_app"]
