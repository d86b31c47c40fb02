def register_ids() -> None:
    pass
