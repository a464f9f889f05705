"""Reading a TOML file into a pydantic model, with errors that name the key and the mend."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from corpus.errors import InputError
from corpus.files import read_toml
from corpus.recipe.document import Recipe

RECIPE_FILE = "corpus.toml"
M = TypeVar("M", bound=BaseModel)


def load_recipe(path: str | Path = ".") -> Recipe:
    """The recipe in a file, or in the `corpus.toml` of a folder."""
    path = Path(path)
    path = path / RECIPE_FILE if path.is_dir() else path
    if not path.exists():
        raise InputError(f"There is no {path}. Run `corpus init`, or change to the folder that has one.")
    return validate(Recipe, read_toml(path) | {"folder": path.resolve().parent}, path.name)


def validate(model: type[M], data: dict[str, Any], file: str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = error.errors()
        # A table whose only entry is wrong is also reported as too short.
        problems = [problem for problem in problems if problem["type"] != "too_short"] or problems
        lines = dict.fromkeys(f"{file}: {_explain(problem, model, data)}" for problem in problems)
        # Not chained: pydantic's own message repeats the values, and one may be a key pasted by mistake.
        raise InputError("\n".join(lines)) from None


def _explain(problem: ErrorDetails, model: type[BaseModel], data: Any) -> str:
    place: list[str] = []
    owner = model
    for part in problem["loc"]:
        if isinstance(part, int):
            data = data[part] if isinstance(data, list) and part < len(data) else data
            name = data.get("name") if isinstance(data, dict) else None
            place[-1] += f' "{name}"' if name else f" {part + 1}"
        elif "[" not in part:  # pydantic names the branches of a union like `function-after[...]`
            place.append(part)
            data = data.get(part) if isinstance(data, dict) else data
            if part in owner.model_fields:
                owner = _table_in(owner.model_fields[part].annotation) or owner
    where = f" in {', '.join(place[:-1])}" if place[1:] else ""
    if problem["type"] == "extra_forbidden":
        keys = [key for key, field in owner.model_fields.items() if not field.exclude]
        close = get_close_matches(place[-1].lower(), keys, n=1)
        mend = f'Did you mean "{close[0]}"?' if close else f"The keys are: {', '.join(keys)}."
        if homes := _homes(place[-1], model):
            mend = f"It belongs {' or '.join(homes)}."
        return f'unknown key "{place[-1]}"{where}. {mend}'
    if problem["type"] == "missing":
        return f'"{place[-1]}" is missing{where}. Add it.'
    message = problem["msg"].removeprefix("Value error, ").replace("valid tuple", "list in [brackets]")
    if problem["type"] == "tuple_type" and isinstance(data, dict) and len(place) == 1:
        message = f"write [[{place[0]}]], in double brackets, above each of them"
    if problem["type"] == "string_too_short":
        message = "it is empty. Fill it in"
    if place[-1:] == ["api_key_env"]:
        message = 'give the name of an environment variable, such as "OPENAI_API_KEY", and not the key'
    return f"{', '.join(place)}: {message}." if place else f"{message}."


def _homes(key: str, model: type[BaseModel], path: str = "") -> list[str]:
    """The places at which `key` is allowed."""
    field = model.model_fields.get(key)
    found = (
        [f"in {path}" if path else "at the top, above the first table"] if field and not field.exclude else []
    )
    for name, field in model.model_fields.items():
        if name != "exclude" and (table := _table_in(field.annotation)):
            found += _homes(key, table, f"{path}.{name}" if path else name)
    return found


def _table_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_table_in, get_args(annotation))), None)


def write_template(name: str = "starter", folder: str | Path = ".") -> Path:
    """Write a commented recipe into `folder`. An existing one is never replaced."""
    templates = {file.stem: file for file in (Path(__file__).parent / "templates").glob("*.toml")}
    if name not in templates:
        raise InputError(f'There is no template "{name}". Use {" or ".join(sorted(templates))}.')
    path = Path(folder) / RECIPE_FILE
    if path.exists():
        raise InputError(f"{path} already exists. Edit it, or run `corpus init` in another folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(templates[name].read_bytes())
    return path
