# Not run. Values for the Zero to JupyterHub chart; docs/hub.md has the steps.
# Replace every REPLACE. Until you do, nobody can sign in.
hub:
  config:
    JupyterHub:
      authenticator_class: github # The chart's default accepts any password.
    GitHubOAuthenticator:
      client_id: REPLACE
      client_secret: REPLACE # Better kept in a second values file, outside version control.
      oauth_callback_url: https://REPLACE/hub/oauth_callback
      allowed_users: [] # The learners' GitHub names.

proxy:
  https:
    enabled: true
    hosts: [REPLACE]
    letsencrypt:
      contactEmail: REPLACE

singleuser:
  image:
    name: REPLACE # Built from the Dockerfile beside this file.
    tag: REPLACE
  cmd: [python, -m, contextlab.classroom.hub_learner]
  extraEnv:
    OLLAMA_HOST: class-model:11435
    OLLAMA_MODEL: gemma4:e2b
  cpu:
    guarantee: 0.25
    limit: 2
  memory:
    guarantee: 1G
    limit: 2G
  storage:
    capacity: 1Gi
  networkPolicy:
    # The chart closes the cluster's own addresses to learners. This opens the queue.
    egress:
      - to:
          - podSelector:
              matchLabels:
                app: class-model
        ports:
          - port: 11435

cull:
  timeout: 14400 # Kernels should outlast a lunch break.
