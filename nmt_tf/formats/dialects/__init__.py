"""Dialects: the small languages in which a program's strings are written, such as printf, ICU and reStructuredText.

`picking.py` chooses a string's dialects from its file. `grammar.py` parses the string by their rules into text and
inline codes, and `message.py` cuts that into sentences, writes their translations back, and parses the result again to
check it. Every other module holds the rules of some dialects.
"""
