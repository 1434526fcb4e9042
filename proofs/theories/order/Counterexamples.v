(** The main hypotheses of the other files are needed: without each, a conclusion fails.

    Model: Machine.v. Promise: each example exhibits the schedules, by computation. Where it ends:
    a program that breaks a hypothesis may still be sound. *)

From Tileproof.Order Require Import Memory Ring.

Definition one_core code : program :=
  {| streams := [code]; is_serial := fun _ pipe => pipe =? Scalar; setters := fun _ => [0] |}.

(** Either set may be the first, so the first wait does not vouch for the work. *)
Example two_setting_pipes_pair_either_way :
  let P := one_core [On 1 Work; On 1 (Signal 0); On 2 (Signal 0); On 3 (Wait 0); On 3 Work] in
  let t := forwards P unlimited in
  let u := without P unlimited [Finish 0 0; Finish 0 4] in
  schedule P unlimited t /\ schedule P unlimited u
  /\ In (Finish 0 2) t /\ In (Finish 0 2) u /\ number P t 0 2 = 1 /\ number P u 0 2 = 0
  /\ in_flight P u 0 0 /\ in_flight P u 0 4.
Proof. cbv zeta. simulate. Qed.

(** If pipe 1 takes the only set, the second is never dispatched. So one walk that ends is not
    enough without [chained]. *)
Example two_waiting_pipes_may_or_may_not_hang :
  let P := one_core [On 2 (Signal 0); On 1 (Wait 0); On Scalar (Wait 0); On 2 (Signal 0)] in
  let t := forwards P unlimited in
  let u := backwards P unlimited in
  schedule P unlimited t /\ deadlocked P unlimited t /\ schedule P unlimited u /\ has_ended P u.
Proof. cbv zeta. simulate. Qed.

(** Schedules end alike only if their queues are alike. *)
Example a_shallower_queue_may_hang :
  let P := one_core [On 1 (Wait 0); On 1 Work; On 2 (Signal 0)] in
  let t := forwards P one_deep in
  let u := forwards P unlimited in
  one_pipe P
  /\ schedule P one_deep t /\ deadlocked P one_deep t /\ schedule P unlimited u /\ has_ended P u.
Proof. cbv zeta. split; [apply one_pipe_by_test|]; simulate. Qed.

(** The two share cell 0, and no flag stands between them. *)
Example a_race_leaves_either_value :
  let P := one_core [On 1 Work; On 1 Drain; On 1 Drain; On 2 Work] in
  let t := forwards P unlimited in
  let u := backwards P unlimited in
  let after t := memory_after P nat touches doubling t (fun _ => 0) 0 in
  schedule P unlimited t /\ has_ended P t /\ schedule P unlimited u /\ has_ended P u
  /\ after t <> after u.
Proof. cbv zeta. simulate. Qed.

Example one_slot_too_many_overflows :
  let P := bare 1 (S counter_limit) (S counter_limit) in
  let t := without P unlimited [Dispatch 1 0] in
  schedule P unlimited t /\ tally P t 0 (Signal 0) = tally P t 1 (Wait 0) + S counter_limit.
Proof. cbv zeta. simulate. Qed.

Example a_ring_with_no_slot_hangs :
  let t := forwards (bare 1 0 1) unlimited in
  schedule (bare 1 0 1) unlimited t /\ deadlocked (bare 1 0 1) unlimited t.
Proof. cbv zeta. simulate. Qed.

(** The cube core waits as if it had two slots, and has one. *)
Example a_late_wait_overwrites :
  let turn := [On Fixpipe (Write 0); On Fixpipe (Signal 0)] in
  let P := ring_program (turn ++ turn ++ repeat (On Scalar (Wait 1)) 2) (vector_plan 0 1 1 2) 2 in
  let t := without P unlimited [Finish 0 2; Finish 1 1] in
  op P 0 2 = Write 0 /\ op P 1 1 = Read 0
  /\ schedule P unlimited t /\ in_flight P t 0 2 /\ in_flight P t 1 1.
Proof. cbv zeta. simulate. Qed.

(** The wait on flag 2 stands before its set, and holds the pipe that must store the tile. *)
Example a_wait_that_looks_ahead_hangs :
  let cube := On Fixpipe (Wait 2) :: cube_plan 0 1 1 1 ++ [On 3 (Signal 2)] in
  let P := ring_program cube (vector_plan 0 1 1 1) 1 in
  let t := forwards P unlimited in
  runs_ring P (bare_ring 1 1 1) /\ schedule P unlimited t /\ deadlocked P unlimited t.
Proof.
  cbv zeta. split; [|simulate]. split; try easy.
  - apply one_pipe_by_test. simulate.
  - apply follows_other; [simpl; lia|]. do 3 apply follows_next.
    apply follows_other; [simpl; lia|constructor].
  - intros v [<-|[]]. apply follows_itself.
Qed.
