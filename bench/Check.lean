-- Everyday work for Lean: derived instances, recursive definitions, and proofs by tactics.
import Lean
open Lean

structure Account where
  owner : String
  (balance limit opened closed : Nat)
  tags : List String
  deriving Repr, BEq, Hashable, ToJson, FromJson, DecidableEq, Inhabited

inductive Formula where
  | num (value : Nat)
  | var (name : String)
  | add (left right : Formula)
  | mul (left right : Formula)
  | bind (name : String) (value body : Formula)
  deriving Repr, BEq, Hashable, ToJson, FromJson, DecidableEq, Ord

def Formula.eval (env : String → Nat) : Formula → Nat
  | num n => n
  | var x => env x
  | add a b => a.eval env + b.eval env
  | mul a b => a.eval env * b.eval env
  | bind x v b => b.eval fun y => if y = x then v.eval env else env y

def Formula.swap : Formula → Formula
  | add a b => add b.swap a.swap
  | mul a b => mul b.swap a.swap
  | bind x v b => bind x v.swap b.swap
  | t => t

theorem Formula.eval_swap (t : Formula) (env) : t.swap.eval env = t.eval env := by
  induction t generalizing env <;> simp_all [swap, eval, Nat.add_comm, Nat.mul_comm]

def insertSorted (x : Nat) : List Nat → List Nat
  | [] => [x]
  | y :: ys => if x ≤ y then x :: y :: ys else y :: insertSorted x ys

theorem mem_insertSorted (x y : Nat) (l) : y ∈ insertSorted x l ↔ y = x ∨ y ∈ l := by
  induction l <;> grind [insertSorted]

theorem sorted_insertSorted (x : Nat) (l) (h : l.Pairwise (· ≤ ·)) :
    (insertSorted x l).Pairwise (· ≤ ·) := by
  induction l <;> grind [insertSorted, mem_insertSorted, List.pairwise_cons]

theorem bounds (a b c d : Nat) (h : a + 3 * b < c) (k : c + d < 2 * a) : 3 * b + d < a := by omega

theorem remainders (a b : Nat) (h : a % 6 = 4) (k : b % 9 = 2) : (a + b) % 3 = 0 := by omega

def settle (accounts : Array Account) : StateT Nat (ExceptT String IO) (Array Account) := do
  let mut settled := #[]
  for account in accounts do
    if account.balance > account.limit then throw s!"{account.owner} is over the limit"
    for tag in account.tags do
      if tag.isEmpty then continue
      modify (· + tag.length)
    try IO.println (toJson account).compress catch _ => modify (· + 1)
    settled := settled.push { account with closed := ← get }
  return settled

elab "count_goals" : tactic => do
  let goals ← Elab.Tactic.getGoals
  for goal in goals do
    goal.withContext do
      let type ← instantiateMVars (← goal.getType)
      Meta.forallTelescope type fun xs body => do
        unless (← Meta.isProp body) do throwError "{xs.size} binders before {body}"

example : (List.range 60).foldl (· + ·) 0 = 1770 := by count_goals; decide
