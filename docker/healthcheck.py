"""The images' health check: succeeds when the service in this container answers its probe."""

import os
import sys
from http.client import HTTPConnection

# Unlike urllib, http.client does not send the probe to a proxy that HTTP_PROXY names.
connection = HTTPConnection("127.0.0.1", int(os.environ["FACEKP_PORT"]), timeout=4)
try:
    connection.request("GET", "/healthz")
    status = connection.getresponse().status
except OSError as error:
    sys.exit(f"No answer from /healthz: {error}")
if status != 200:
    sys.exit(f"/healthz answered {status}")
