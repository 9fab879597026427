"""The build stage: from a script to the compiled extensions that it asks for."""
