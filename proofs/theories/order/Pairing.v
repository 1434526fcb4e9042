(** All schedules pair sets with waits alike, and keep the order that this pairing gives.

    Model: Machine.v, with queues of any depth, and the order of Order.v.

    Promise: if a numbering is [ranked], then in every schedule each set and wait gets that number
    ([pairing_is_fixed]), nothing happens before what precedes it ([order_always_holds]), and a
    counter stays within a depth if set n + depth is ordered after wait n ([counter_stays_within]).

    Where it ends: without [ranked], the pairing can depend on the timing; see Counterexamples.v. *)

From Tileproof.Order Require Export Samples.

Section Pairing.
  Variables (P : program) (rank : nat -> nat -> nat).
  Hypothesis Ranked : ranked P rank.

  Definition is_closed t := forall x y, In x (causes P rank y) -> In y t -> In x t.

  (** The finished sets of a core, and its finished waits, are those of lowest rank. *)
  Definition is_in_rank t :=
    forall c i, is_flag_op (op P c i) -> In (ending P c i) t <-> rank c i < tally P t c (op P c i).

  Lemma closed_precedes t x y : is_closed t -> precedes P rank x y -> In y t -> In x t.
  Proof. intros C. induction 1; eauto. Qed.

  Lemma next_in_rank t c j :
    is_closed t -> is_in_rank t -> is_flag_op (op P c j) ->
    ~ In (ending P c j) t -> incl (needs P (ending P c j)) t ->
    rank c j = tally P t c (op P c j).
  Proof.
    intros C R F New Needs. rewrite (R c j F) in New.
    destruct (rank c j) as [|n] eqn:N; [lia|].
    destruct (rank_gapless _ _ Ranked c j n F N) as (i & O & <-).
    destruct (rank_chained _ _ Ranked c i j F O N) as (x & Before & X%Needs).
    apply (closed_precedes t _ _ C Before), R in X; rewrite O in *; [lia|auto].
  Qed.

  Lemma schedule_invariant Q t : schedule P Q t -> is_closed t /\ is_in_rank t.
  Proof.
    induction 1 as [|t e S (C & R) E].
    { split; [easy|]. intros c i _. rewrite tally_launch. simpl. lia. }
    pose proof E as [_ New Needs Tokens _]. split.
    - intros x y X [<-|Y]; right; [|eauto]. apply in_app_or in X as [X|X]; [auto|].
      apply in_partners in X as (c & i & f & s & j & -> & W & I & -> & G & Same).
      rewrite <- (ending_signal _ _ _ _ G). apply R; rewrite G; [easy|].
      rewrite Same, (next_in_rank t c i); rewrite ?(ending_wait _ _ _ _ W), ?W; simpl; eauto.
    - intros c i F. cbn [In]. rewrite (R c i F).
      destruct (tally_step P Q t e c (op P c i) E) as [(j & -> & O & ->)|(N & ->)].
      + assert (J : rank c j = tally P t c (op P c i)).
        { rewrite <- O in *. now apply next_in_rank. }
        split.
        * intros [(_ & ->)%ending_injective|]; lia.
        * intros L. destruct (Nat.eq_dec (rank c j) (rank c i)) as [Same|]; [left|right; lia].
          f_equal. now apply (rank_injective _ _ Ranked c).
      + specialize (N i eq_refl). tauto.
  Qed.

  Lemma ended_by_rank Q t c i :
    schedule P Q t -> is_flag_op (op P c i) ->
    In (ending P c i) t <-> rank c i < tally P t c (op P c i).
  Proof. intros (_ & R)%schedule_invariant. apply R. Qed.

  Lemma waits_so_far Q t c i f :
    schedule P Q t -> op P c i = Wait f -> ~ In (Start c i) t -> incl (needs P (Start c i)) t ->
    tally P t c (Wait f) = rank c i.
  Proof.
    intros (C & R)%schedule_invariant W. rewrite <- (ending_wait _ _ _ _ W), <- W.
    symmetry. apply next_in_rank; auto. now rewrite W.
  Qed.

  Theorem pairing_is_fixed Q t c i :
    schedule P Q t -> is_flag_op (op P c i) -> In (ending P c i) t -> number P t c i = rank c i.
  Proof.
    intros S F. induction S as [|t e S IH E]; [easy|]. cbn [number]. destruct event_eq as [->|N].
    - intros _. destruct (schedule_invariant Q t S), E. symmetry. now apply next_in_rank.
    - intros [|]; [easy|auto].
  Qed.

  (** This holds just after [y] too, so [x] came no later. *)
  Theorem order_always_holds Q t x y : schedule P Q t -> precedes P rank x y -> In y t -> In x t.
  Proof. intros (C & _)%schedule_invariant. now apply closed_precedes. Qed.

  Lemma rank_reached Q t c o n :
    schedule P Q t -> is_flag_op o -> n < tally P t c o ->
    exists i, op P c i = o /\ In (ending P c i) t /\ rank c i = n.
  Proof.
    intros S F (i & <- & I & <-)%(number_reaches P Q); auto.
    exists i. now rewrite (pairing_is_fixed Q).
  Qed.

  (** The checker's rule for the depth of a flag between setter [s] and waiter [c]. *)
  Definition makes_room f s c depth : Prop :=
    forall j, op P s j = Signal f -> depth <= rank s j ->
    exists i, op P c i = Wait f /\ rank c i + depth = rank s j
      /\ precedes P rank (ending P c i) (ending P s j).

  Theorem counter_stays_within Q t f s c depth :
    makes_room f s c depth -> schedule P Q t ->
    tally P t s (Signal f) <= tally P t c (Wait f) + depth.
  Proof.
    intros Room S. apply Nat.nlt_ge. intros (j & G & J & N)%(rank_reached Q); try easy.
    destruct (Room j G) as (i & W & R & Before); [lia|].
    apply (order_always_holds Q t _ _ S Before), (ended_by_rank Q) in J; rewrite ?W in *;
      (easy || lia).
  Qed.
End Pairing.

Example pairing_is_fixed_example : number relay (backwards relay one_deep) 0 4 = 1.
Proof. apply (pairing_is_fixed relay _ relay_ranked one_deep); simulate. Qed.

Example order_always_holds_example t :
  schedule relay one_deep t -> In (Start 0 3) t -> In (Finish 2 1) t.
Proof.
  intros S. apply (order_always_holds relay _ relay_ranked one_deep t _ _ S).
  apply (precedes_by_test _ _ (forwards relay one_deep)). simulate.
Qed.

Example counter_stays_within_example t :
  schedule crossed unlimited t -> tally crossed t 0 (Signal 0) <= tally crossed t 0 (Wait 0) + 1.
Proof.
  apply (counter_stays_within crossed (number crossed crossed_walk)).
  - apply (walk_is_ranked _ unlimited); [simulate..|exact crossed_chained].
  - intros [|[|[|[|[|[|[|j]]]]]]] G L; try discriminate G; [|vm_compute in L; lia].
    exists 4. split; [|split]; [simulate..|]. apply (precedes_by_test _ _ crossed_walk). simulate.
Qed.
