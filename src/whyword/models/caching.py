from whyword.models.contract import Model


def with_cache(model: Model, folder: str | None) -> Model:
    return model
