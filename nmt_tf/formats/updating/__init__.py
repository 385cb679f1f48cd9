"""Bringing an existing translation in step with its source, without losing what people wrote in it."""

from pathlib import Path

from nmt_tf.formats import is_bilingual
from nmt_tf.formats.catalogues import is_catalogue
from nmt_tf.formats.entries import Languages
from nmt_tf.formats.updating.base import Update
from nmt_tf.formats.updating.bilingual import BilingualUpdate
from nmt_tf.formats.updating.catalogues import CatalogueUpdate
from nmt_tf.formats.updating.documents import Aligner, DocumentUpdate
from nmt_tf.formats.updating.target import Target


def open_update(source: Path, target: Target, languages: Languages, align: Aligner) -> Update:
    """A file that is of no other kind is a document whose blocks are its lines. `align` is for one without a record."""
    target.refuse_conflicts(source)
    if is_bilingual(source.name):
        return BilingualUpdate(source, target, languages)
    if is_catalogue(source):
        return CatalogueUpdate(source, target, languages)
    return DocumentUpdate(source, target, languages, align)
