"""Running SQL, for the named queries of a store. All other code uses Django's ORM.

On the order path, the ORM takes several times longer to build a query than PostgreSQL does to run
it, and so does planning. So all but `query` use prepared statements. See the benchmark `queries`.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import orjson
import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.models.base import ModelState
from psycopg.types.datetime import TimestamptzLoader

MOST_ROWS_HELD = 100  # A cursor that is kept holds on to its last result.


def query(sql: str, *params: Any) -> list[tuple[Any, ...]]:
    """Planned for these very values."""
    with connection.cursor() as cursor:
        return _run(cursor, sql, params)


def prepared(sql: str, *params: Any) -> list[tuple[Any, ...]]:
    """Planned once, whatever the values. On a large table, give a range both of its ends: with
    one, PostgreSQL expects a third of the rows and reads them all. To use a partial index, spell
    out its condition."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    database.validate_no_broken_transaction()
    if not database.connection:
        database.ensure_connection()
    # psycopg keeps a cursor's converters for as long as it is given the very same text.
    cursors = vars(database.connection).setdefault("cursors_by_sql", {})
    with database.wrap_database_errors:
        sql, cursor = cursors.pop(sql, None) or (sql, _new_cursor(database.connection))
        found = _run(cursor, sql, params)
    if len(found) <= MOST_ROWS_HELD:
        cursors[sql] = sql, cursor
    return found


def _new_cursor(raw: psycopg.Connection[Any]) -> psycopg.Cursor[Any]:
    cursor = psycopg.Cursor(raw)
    cursor.adapters.register_loader("timestamptz", TimestamptzLoader)  # Django's is in Python.
    return cursor


def _run(cursor: Any, sql: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    cursor.execute(sql, params)
    # None unless rows came back. `description` says so too, but builds an object per column.
    return [] if cursor.rownumber is None else cursor.fetchall()


@cache
def _layout(model: type[models.Model]) -> tuple[str, tuple[str, ...], list[str]]:
    fields = model._meta.concrete_fields
    names = tuple(field.attname for field in fields)
    json_names = [field.attname for field in fields if isinstance(field, models.JSONField)]
    return model._meta.db_table, names, json_names


@cache
def _columns(names: tuple[str, ...], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{name}"' for name in names)


def load[M: models.Model](model: type[M], where: str, *params: Any) -> list[M]:
    table, names, json_names = _layout(model)
    found = []
    for row in prepared(f"SELECT {_columns(names)} FROM {table} WHERE {where}", *params):
        values = dict(zip(names, row, strict=True))
        for name in json_names:
            values[name] = values[name] and orjson.loads(values[name])
        found.append(each := _instance(model, values))
        each._state.adding, each._state.db = False, "default"
    return found


def new[M: models.Model](model: type[M], **values: Any) -> M:
    """As `model(**values)`, without its slow `__init__`. Takes columns; defaults are made once."""
    defaults = _defaults(model)
    if not values.keys() <= defaults.keys():
        raise TypeError(f"{model.__name__} has no column {values.keys() - defaults.keys()}")
    return _instance(model, defaults | values)


@cache
def _defaults(model: type[models.Model]) -> dict[str, Any]:
    return {field.attname: field.get_default() for field in model._meta.concrete_fields}


def _instance[M: models.Model](model: type[M], values: dict[str, Any]) -> M:
    each = model.__new__(model)
    each.__dict__ = values
    each._state = ModelState()
    return each


def _as_json(items: Sequence[models.Model], names: Sequence[str]) -> str:
    """Without the nulls, which PostgreSQL fills in quicker than it parses them."""
    rows = (vars(each) for each in items)
    values = [{name: row[name] for name in names if row[name] is not None} for row in rows]
    return orjson.dumps(values, default=str).decode()


def insert(items: Sequence[models.Model]) -> None:
    """Insert in the order given, and set the ids."""
    if not items:
        return
    table, names, _ = _layout(type(items[0]))
    names = names[1:]  # Without the id.
    ids = prepared(
        f"INSERT INTO {table} ({_columns(names)}) SELECT {_columns(names)} "
        f"FROM jsonb_populate_recordset(NULL::{table}, %s::jsonb) RETURNING id",
        _as_json(items, names),
    )
    for each, (new_id,) in zip(items, ids, strict=True):
        each.pk = new_id
        each._state.adding, each._state.db = False, "default"


def update(items: Sequence[models.Model], names: tuple[str, ...]) -> None:
    if not items:
        return
    table, _, _ = _layout(type(items[0]))
    prepared(
        f"UPDATE {table} SET ({_columns(names)}) = ROW({_columns(names, 'new.')}) "
        f"FROM jsonb_populate_recordset(NULL::{table}, %s::jsonb) new "
        f"WHERE {table}.id = new.id AND {table}.id = ANY(%s)",
        _as_json(items, ["id", *names]),
        [each.pk for each in items],
    )


def update_where(
    model: type[models.Model], values: dict[str, Any], where: str, *params: Any
) -> int:
    """Set the same values on each row that matches, and say how many did."""
    table, _, json_names = _layout(model)
    settings = ", ".join(f'"{name}" = %s' for name in values)
    adapted = [orjson.dumps(v).decode() if name in json_names else v for name, v in values.items()]
    sql = f"UPDATE {table} SET {settings} WHERE {where} RETURNING 1"
    return len(prepared(sql, *adapted, *params))
