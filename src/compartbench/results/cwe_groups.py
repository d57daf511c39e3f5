"""The names under which classes of weakness are counted. Some stand for several CWEs."""

# As in Jenkinson, Mazzinghi and Watson (2024), 119, 120 and 787 count as one. The other members
# are children of a group's first CWE in MITRE's hierarchy, and common kinds of injection.
_GROUPS = {
    "buffer overflow": (119, 120, 121, 122, 124, 125, 126, 127, 786, 787, 788, 805),
    "access control": (284, 266, 269, 270, 276, 285, 287, 306, 522, 639, 732, 862, 863),
    "input and injection": (20, 74, 77, 78, 79, 88, 89, 93, 94, 113),
    "path traversal": (22,),
    "integer overflow": (190,),
    "off by one": (193,),
    "information exposure": (200,),
    "resource use": (400,),
    "double free": (415,),
    "use after free": (416,),
    "null pointer": (476,),
    "reachable assertion": (617,),
    "allocation without limit": (770,),
    "infinite loop": (835,),
}
_NAMES = {cwe: name for name, members in _GROUPS.items() for cwe in members}


def group_of(cwe: int) -> str:
    return _NAMES.get(cwe, f"CWE-{cwe}")
