(** Runs a program, so that examples can be settled by computation.

    Model: Machine.v. Promise: what [run] returns is a schedule, and the tests here decide what
    their names say. Where it ends: it is for small programs only. *)

From Tileproof.Order Require Export Schedules.

Section Simulate.
  Variable P : program.

  Definition places : list (nat * nat) :=
    flat_map (fun c => map (pair c) (seq 0 (size P c))) (seq 0 (length (streams P))).

  Lemma in_places c i : In (c, i) places <-> i < size P c.
  Proof.
    unfold places. rewrite in_flat_map. split.
    - intros (d & _ & (j & [= -> ->] & ?%in_seq)%in_map_iff). lia.
    - intros L. exists c. split; [|apply in_map]; apply in_seq; [|lia].
      destruct (le_lt_dec (length (streams P)) c); [|lia].
      unfold size, stream in L. now rewrite nth_overflow in L.
  Qed.

  Definition everywhere (test : nat -> nat -> bool) := forallb (fun '(c, i) => test c i) places.

  Lemma everywhere_true test :
    everywhere test = true <-> forall c i, i < size P c -> test c i = true.
  Proof.
    unfold everywhere. rewrite forallb_forall. split.
    - intros H c i L%in_places. exact (H _ L).
    - intros H [c i] L%in_places. auto.
  Qed.

  Definition events : list event :=
    flat_map (fun '(c, i) => [Dispatch c i; Start c i; Finish c i]) places.

  Lemma in_events e : is_event P e -> In e events.
  Proof.
    intros V. apply in_flat_map.
    destruct e as [c i|c i|c i]; exists (c, i); rewrite in_places; simpl in *; tauto.
  Qed.

  Definition may_happen (Q : queues) t e : bool :=
    match e with
    | Dispatch c i =>
        (i <? size P c)
        && match Q c (pipe P c i) with Some depth => queued P t c i <? depth | None => true end
    | Start c i =>
        (i <? size P c)
        && match op P c i with
           | Wait f =>
               forallb (fun s => tally P t c (Wait f) <? tally P t s (Signal f)) (setters P f)
           | _ => true
           end
    | Finish c i => (i <? size P c) && negb (is_instant P c i)
    end.

  Lemma may_happen_true Q t e :
    may_happen Q t e = true <-> is_event P e /\ has_tokens P t e /\ has_room P Q t e.
  Proof.
    unfold has_tokens, has_room.
    destruct e as [c i|c i|c i]; simpl; rewrite andb_true_iff, Nat.ltb_lt; split.
    - intros (L & R). repeat split; try easy. intros ? ? ? [= <- <-] D.
      rewrite D in R. now apply Nat.ltb_lt.
    - intros (L & _ & R). split; auto. destruct Q eqn:D; auto. now apply Nat.ltb_lt, R.
    - intros (L & T). repeat split; try easy. intros ? ? f s [= <- <-] O I.
      rewrite O, forallb_forall in T. now apply Nat.ltb_lt, T.
    - intros (L & T & _). split; auto. destruct op eqn:O; auto.
      apply forallb_forall. intros s I. now apply Nat.ltb_lt, (T c i).
    - now rewrite negb_true_iff.
    - now rewrite negb_true_iff.
  Qed.

  Definition is_enabled Q t e : bool :=
    if has t e then false else if forallb (has t) (needs P e) then may_happen Q t e else false.

  Lemma is_enabled_true Q t e : is_enabled Q t e = true <-> enabled P Q t e.
  Proof.
    unfold is_enabled. split.
    - destruct has eqn:N; [easy|]. destruct forallb eqn:I; [|easy].
      intros (? & ? & ?)%may_happen_true. rewrite forallb_forall in I.
      split; auto; [now apply has_false|]. intros x X. now apply has_true, I.
    - intros [? ->%has_false I ? ?]. rewrite (proj2 (forallb_forall _ _)).
      + now apply may_happen_true.
      + intros x X. now apply has_true, I.
  Qed.

  (** Always takes the first of [choices] that is enabled. *)
  Fixpoint extend Q choices fuel t : list event :=
    match fuel, find (is_enabled Q t) choices with
    | S fuel, Some e => extend Q choices fuel (e :: t)
    | _, _ => t
    end.

  Definition run Q choices := extend Q choices (length choices) [].

  Lemma run_is_schedule Q choices : schedule P Q (run Q choices).
  Proof.
    unfold run. generalize (launch P Q). generalize (@nil event).
    induction (length choices) as [|fuel IH]; intros t S; simpl; auto.
    destruct find eqn:F; auto. apply find_some in F as (_ & ?%is_enabled_true).
    now apply IH, step.
  Qed.

  (** Two schedules, which favour the first core and the last. *)
  Definition forwards Q := run Q events.
  Definition backwards Q := run Q (rev events).
  (** One that goes as far as it can while some events are held back. *)
  Definition without Q held := run Q (filter (fun e => negb (has held e)) events).

  Lemma at_rest_by_test Q t : existsb (is_enabled Q t) events = false -> at_rest P Q t.
  Proof.
    intros H e E. apply not_true_iff_false in H. apply H, existsb_exists. exists e.
    split; [apply in_events, E|now apply is_enabled_true].
  Qed.

  Lemma has_ended_by_test t : everywhere (fun c i => has t (ending P c i)) = true <-> has_ended P t.
  Proof. rewrite everywhere_true. split; intros H c i L; now apply has_true, H. Qed.
End Simulate.

(** Settles a goal about one computed schedule of one small program. *)
Ltac simulate :=
  lazymatch goal with
  | |- _ /\ _ => split; simulate
  | |- deadlocked _ _ _ => split; simulate
  | |- in_flight _ _ _ _ => split; simulate
  | |- schedule _ _ _ => cbv delta [forwards backwards without] beta; apply run_is_schedule
  | |- at_rest _ _ _ => apply at_rest_by_test; vm_compute; reflexivity
  | |- has_ended _ _ => refine (proj1 (has_ended_by_test _ _) _); vm_compute; reflexivity
  | |- ~ has_ended _ _ => rewrite <- has_ended_by_test; vm_compute; discriminate
  | |- @In event _ _ => refine (proj1 (has_true _ _) _); vm_compute; reflexivity
  | |- ~ @In event _ _ => refine (proj1 (has_false _ _) _); vm_compute; reflexivity
  | |- _ => solve [vm_compute; (reflexivity || discriminate || lia || auto)]
  end.
