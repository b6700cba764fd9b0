"""What the notebook helpers need of Jupyter, which is an optional dependency."""

try:
    import ipywidgets as widgets
    from IPython.display import HTML, display
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"show, table, animate and explore need {error.name}. "
        "Run: pip install ipython ipywidgets",
        name=error.name,
    ) from None

__all__ = ["HTML", "display", "widgets"]
