"""Leaving rows out of a release. They join its rejections, so that it still accounts for every one."""

from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa

from corpus.catalog import counts
from corpus.columns import among, conform, mask, with_columns
from corpus.errors import InputError
from corpus.gates.sieve import Sieve
from corpus.releases.evidence import Evidence
from corpus.sources import license_terms
from corpus.splits.holdouts import tracks


def select(evidence: Evidence, *, complete_groups: bool, barred_terms: Collection[str]) -> Evidence:
    sieve, licenses = Sieve(evidence.rows), evidence.rows["license"]
    barred = [name for name in licenses.unique().to_pylist() if license_terms(name) in barred_terms]
    sieve.reject(among(licenses, barred) | (mask(licenses.is_null()) & (None in barred)), "license")
    if complete_groups:
        light = evidence.rows.drop_columns(["text", "raw_text"]).filter(sieve.keep)
        with counts.counting(texts=light, rejections=evidence.ledger["rejections"]) as count:
            incomplete = [entry["group_id"] for entry in count("incomplete")]
        sieve.reject(
            among(sieve.rows["group_id"], incomplete) & ~mask(sieve.rows["benchmark"]), "incomplete_group"
        )
    if not sieve.keep.any():
        raise InputError("No row is left to freeze. `corpus audit` shows the rejections and the licences.")
    if sieve.keep.all():
        return evidence
    sieve.update(track=tracks(sieve.rows, sieve.keep))
    return replace(evidence, rows=sieve.rows.filter(sieve.keep), ledger=_ledger(evidence.ledger, sieve))


def _ledger(ledger: dict[str, pa.Table], sieve: Sieve) -> dict[str, pa.Table]:
    generated = sieve.rows["id"].filter(sieve.rows["generated_at"].is_valid())
    requests: dict[str, list[str]] = {name: [] for name in generated.to_pylist()}
    for request in ledger["requests"].drop_null().to_pylist():
        requests.get(request["text_id"], []).append(request["id"])
    left = pa.concat_tables(sieve.rejections)
    left = with_columns(left, request_ids=[requests.get(name) for name in left["id"].to_pylist()])
    return ledger | {
        "rejections": pa.concat_tables([ledger["rejections"], conform(left, ledger["rejections"].schema)]),
        "links": ledger["links"].filter(~among(ledger["links"]["text_id"], left["id"])),
    }
