"""The web server under the tabs: who may ask, the API, uploads and background jobs."""
