"""Journals without a server."""

import itertools
from time import time as present

from rir_plugin import Database
from rir_plugin.journal.entries import MICROS, Arrival, Entry, person_of
from rir_plugin.journal.journal import Journal

_NUMBERS = itertools.count()


def new_journal(url):
    journal = Journal(Database(url))
    journal.create_if_missing()
    return journal


def arrival(user, item, time=None, **fields):
    entry = Entry(0, person_of(user), user, item, round((time or present()) * MICROS), **fields)
    return Arrival.known_by(entry, next(_NUMBERS))
