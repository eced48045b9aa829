-- A short file for counting: a derived instance, a recursive definition, and proofs by tactics.
inductive Tree where
  | leaf
  | node (left : Tree) (value : Nat) (right : Tree)
  deriving Repr, BEq

def Tree.size : Tree → Nat
  | leaf => 0
  | node left _ right => left.size + 1 + right.size

def Tree.mirror : Tree → Tree
  | leaf => leaf
  | node left value right => node right.mirror value left.mirror

theorem Tree.size_mirror (tree : Tree) : tree.mirror.size = tree.size := by
  induction tree <;> simp [mirror, size, *] <;> omega

theorem Tree.mirror_mirror (tree : Tree) : tree.mirror.mirror = tree := by
  induction tree <;> simp [mirror, *]
