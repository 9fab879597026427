import subprocess


def commit_all(folder):
    """Makes a folder a git repository, which pip can install from."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Source"]):
        subprocess.run([*git, *step], cwd=folder, check=True, stdout=subprocess.DEVNULL)
