(** All schedules come to rest in the same state, so a deadlock does not depend on the timing.

    Model: Machine.v. The state is the set of events that have happened, which fixes each queue and
    each counter. The schedules that are compared have the same queues, of any depth.

    Promise: no schedule goes on for ever ([schedules_are_finite]). [one_pipe_is_determinate] is the
    theorem under the one-setter, one-waiter condition, whether or not the program hangs.
    [one_walk_decides] is what a safe verdict needs: it asks only that one schedule ends, and that
    the order from that schedule ranks each core's sets of a flag, and its waits.

    Where it ends: that the checker's walk is a schedule, and that its test of rank is [chained],
    is tested and not proved. Memory.v adds the contents of memory to the state. *)

From Tileproof.Order Require Export Pairing.

Definition same_state (t u : list event) : Prop := forall e, In e t <-> In e u.

Lemma same_state_tally P t u c o : same_state t u -> tally P t c o = tally P u c o.
Proof. intros H. apply Nat.le_antisymm; apply tally_grows; intros e; apply H. Qed.

Theorem schedules_are_finite P Q t : schedule P Q t -> length t <= length (events P).
Proof.
  intros S. apply NoDup_incl_length; [now apply (schedule_distinct P Q)|].
  intros e I. now apply in_events, (schedule_events P Q t).
Qed.

Example schedules_are_finite_example : length (forwards relay one_deep) <= length (events relay).
Proof. apply (schedules_are_finite relay one_deep). simulate. Qed.

Lemma at_rest_took P Q t e :
  at_rest P Q t -> is_event P e -> incl (needs P e) t ->
  (~ In e t -> has_tokens P t e) -> has_room P Q t e -> In e t.
Proof.
  intros Rest ? ? ? ?. destruct (in_dec event_eq e t); auto. destruct (Rest e). split; auto.
Qed.

(** Nothing can disable an event, so a schedule at rest has done all that any other does. *)
Lemma at_rest_is_greatest P rank Q t u :
  ranked P rank -> schedule P Q t -> schedule P Q u -> at_rest P Q u -> incl t u.
Proof.
  intros R T U Rest. induction T as [|t e T IH [V New Needs Tokens Room]]; [easy|].
  apply incl_cons; auto. pose proof (incl_tran Needs IH). apply (at_rest_took P Q); auto.
  - intros Absent c i f s -> W I. specialize (Tokens c i f s eq_refl W I).
    rewrite (waits_so_far P rank R Q t c i) in Tokens; auto.
    rewrite (waits_so_far P rank R Q u c i); auto.
    pose proof (tally_grows P t u s (Signal f) IH). lia.
  - intros c i depth E D. eapply Nat.le_lt_trans; [|exact (Room c i depth E D)].
    apply count_weaken. intros j _. rewrite !andb_true_iff, !negb_true_iff, !has_false. intuition.
Qed.

Lemma ends_alike P rank Q t u :
  ranked P rank -> schedule P Q t -> schedule P Q u -> at_rest P Q t -> at_rest P Q u ->
  same_state t u.
Proof. intros R ? ? ? ? e. split; now apply (at_rest_is_greatest P rank Q). Qed.

Definition pair_alike P t u : Prop :=
  forall c i, is_flag_op (op P c i) -> In (ending P c i) t -> In (ending P c i) u ->
  number P t c i = number P u c i.

Theorem one_pipe_is_determinate P Q t u :
  one_pipe P -> schedule P Q t -> schedule P Q u ->
  pair_alike P t u
  /\ (at_rest P Q t -> at_rest P Q u ->
      same_state t u /\ (forall c o, tally P t c o = tally P u c o)
      /\ (deadlocked P Q t <-> deadlocked P Q u)).
Proof.
  intros R%one_pipe_is_ranked T U. split.
  - intros c i F ? ?. now rewrite !(pairing_is_fixed P _ R Q).
  - intros A B. pose proof (ends_alike P _ Q t u R T U A B) as Same.
    split; [|split]; auto using same_state_tally.
    split; intros (_ & N); split; auto; intros E; apply N; intros c i L; now apply Same, E.
Qed.

Example one_pipe_is_determinate_example :
  forwards relay one_deep <> backwards relay one_deep
  /\ same_state (forwards relay one_deep) (backwards relay one_deep).
Proof.
  split; [simulate|]. apply (one_pipe_is_determinate relay one_deep _ _ relay_one_pipe); simulate.
Qed.

Theorem one_walk_decides P Q walk :
  schedule P Q walk -> has_ended P walk -> chained P (number P walk) ->
  (forall Q' t, schedule P Q' t ->
     pair_alike P t walk /\ forall x y, precedes P (number P walk) x y -> In y t -> In x t)
  /\ (forall t, schedule P Q t -> at_rest P Q t -> has_ended P t /\ same_state t walk).
Proof.
  intros W E C. pose proof (walk_is_ranked P Q walk W E C) as R. split.
  - intros Q' t T. split.
    + intros c i F I _. now apply (pairing_is_fixed P _ R Q').
    + intros x y. now apply (order_always_holds P _ R Q').
  - intros t T Rest. pose proof (at_rest_is_greatest P _ Q walk t R W T Rest) as I.
    split; [intros c i L; auto|]. intros e. split; auto.
    intros V%(schedule_events P Q); auto. now apply (ended_has_all P Q).
Qed.

Example one_walk_decides_example : has_ended crossed (backwards crossed unlimited).
Proof.
  refine (proj1 (proj2 (one_walk_decides crossed unlimited crossed_walk _ _ crossed_chained)
    _ _ _)); simulate.
Qed.
