"""A class on one Linux server. As root: `contextlab hub`, then `jupyterhub -f` this file."""

import os
import sys
import sysconfig

from contextlab.classroom import hub
from contextlab.models.server import free_port

c = get_config()  # noqa: F821

hub.check_prepared()
hub.close_solutions()
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])

# Loopback only, since passwords must not cross a network in the clear. Put HTTPS in front.
c.JupyterHub.ip = "127.0.0.1"
c.JupyterHub.port = 8000
c.JupyterHub.db_url = f"sqlite:///{hub.STATE}/jupyterhub.sqlite"
c.JupyterHub.cookie_secret_file = f"{hub.STATE}/cookie_secret"
c.ConfigurableHTTPProxy.pid_file = f"{hub.STATE}/proxy.pid"
c.ConfigurableHTTPProxy.command = [sys.executable, "-m", "contextlab.classroom.hub_proxy"]

# The system checks the password. Only the group's members get in, and none is an administrator.
c.JupyterHub.authenticator_class = "pam"
c.PAMAuthenticator.allowed_groups = {hub.GROUP}
c.JupyterHub.template_vars = {
    "announcement_login": "contextlab: sign in with the name and password from your instructor."
}

# Each server runs as its learner's own system user.
c.JupyterHub.spawner_class = "localprocess"
c.Spawner.cmd = [sys.executable, "-m", "contextlab.classroom.hub_learner"]
c.Spawner.disable_user_config = True
c.Spawner.http_timeout = 180  # A whole class signs in within the same minute.
c.Spawner.environment = {"HF_HUB_CACHE": str(hub.TOKENIZERS)}

if model := hub.shared_model():
    port = free_port()
    queue = [sys.executable, "-m", "contextlab.classroom.hub_queue", "--port", str(port)]
    c.JupyterHub.services = [
        {
            "name": "ollama",
            "command": [*queue, "--models", str(hub.MODELS)],
            "user": hub.MODEL_USER,
            "cwd": "/",
        }
    ]
    c.Spawner.environment |= {"OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_MODEL": model}
else:
    c.Spawner.environment |= {"CONTEXTLAB_MODE": "recorded"}
