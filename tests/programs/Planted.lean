-- Each declaration in `Slow` is slow in one way, on one line. A comment marks that line.
import Lean.Elab.Tactic.Basic
open Lean Elab Tactic

@[noinline] def step (x : Nat) : Nat := (x * 1103515245 + 12345) % 2147483648

def spin : Nat → Nat → Nat
  | 0, x => x
  | n + 1, x => spin n (step x)

def churn : Nat → Nat → Nat
  | 0, x => x
  | n + 1, x => churn n ((x * 7 + n) % 1000003)

elab "slow_trivial" rounds:num : tactic => do
  if spin rounds.getNat 1 = 0 then throwError "unlucky"
  evalTactic (← `(tactic| trivial))

class Deep (n : Nat) : Prop where
instance : Deep 0 := {}
instance [Deep n] : Deep (n + 1) := {}

def walk : Nat → Nat → Nat
  | 0, x => x
  | n + 1, x => walk n (x + 2)

set_option maxRecDepth 100000
set_option maxHeartbeats 0
set_option synthInstance.maxHeartbeats 0
set_option synthInstance.maxSize 100000

namespace Slow

theorem by_tactic : True ∧ 1 = 1 := by
  constructor
  · slow_trivial 500000 -- by_tactic
  · rfl

theorem by_simp (x : Nat) : True ∧ walk 130 x = x + 260 := by
  refine ⟨trivial, ?_⟩
  simp [walk] -- by_simp

theorem by_search : True ∧ Deep 700 :=
  ⟨trivial,
   inferInstance⟩ -- by_search

theorem by_kernel : True ∧ (List.range 60).all (fun n => (List.range n).length = n) := by
  refine ⟨trivial, ?_⟩
  decide +kernel -- by_kernel

#eval churn 800000 1 -- #eval

end Slow
