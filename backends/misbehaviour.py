"""How a loader reports that a kernel broke the calling convention."""


class Misbehaviour(Exception):
    """The kernel wrote outside its outputs, left some unwritten, or the like. It is a failure, never a refusal."""
