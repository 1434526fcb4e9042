(** What a core's counters say about how far it has come, and when it must go on. Only helpers, for
    programs that meet [one_pipe]. *)

From Tileproof.Order Require Export Ending.

Definition have_room (Q : queues) : Prop := forall c p, Q c p <> Some 0.

(** But for those on flag [g], each wait of core [c] is for a set that stands earlier in its own
    stream. The events of Ascend C's queues are used so. *)
Definition looks_back P c g : Prop :=
  forall i f, op P c i = Wait f -> f <> g ->
  setters P f = [c] /\ prior P c (Wait f) i < prior P c (Signal f) i.

Section Progress.
  Variables (P : program) (Q : queues) (t : list event).
  Hypotheses (One : one_pipe P) (Schedule : schedule P Q t).
  Let Ranked := one_pipe_is_ranked P One.

  Lemma prior_ended c o i :
    i <= size P c -> (forall j, j < i -> op P c j = o -> In (ending P c j) t) ->
    prior P c o i <= tally P t c o.
  Proof.
    intros L H. eapply Nat.le_trans; [|apply count_grows, L]. apply count_weaken.
    intros j J O. rewrite O. now apply has_true, H, does_true.
  Qed.

  Lemma tally_within_total c o : tally P t c o <= prior P c o (size P c).
  Proof. apply count_weaken. now intros i _ ?%andb_true_iff. Qed.

  Lemma tally_at_end c o : has_ended P t -> tally P t c o = prior P c o (size P c).
  Proof.
    intros E. apply Nat.le_antisymm; [apply tally_within_total|apply prior_ended; auto].
  Qed.

  (** A wait on the scalar pipe holds all that follows it. *)
  Lemma scalar_waits_passed c i f :
    (forall j, op P c j = Wait f -> pipe P c j = Scalar) -> In (Start c i) t ->
    prior P c (Wait f) i <= tally P t c (Wait f).
  Proof.
    intros H I. pose proof (schedule_events P Q t _ Schedule I) as L. simpl in L.
    apply prior_ended; [lia|]. intros j J O.
    apply (schedule_needs P Q t _ (Dispatch c i)); eauto using dispatch_needs_scalar.
    now apply (started_dispatched P Q).
  Qed.

  (** A set vouches for all that is before it on its pipe. *)
  Lemma covered_by_set c i f :
    (forall j, op P c j = Signal f -> pipe P c j = pipe P c i) ->
    prior P c (Signal f) i < tally P t c (Signal f) -> In (ending P c i) t.
  Proof.
    intros H (j & O & J & R)%(rank_reached P _ Ranked Q); try easy.
    unfold dispatch_rank in R. rewrite O in R. destruct (lt_eq_lt_dec i j) as [[L| ->]|L]; auto.
    - apply (schedule_needs P Q t _ (ending P c j)); auto.
      apply (signal_needs_ending P c j i f); auto. symmetry. auto.
    - apply (count_passes (does P c (Signal f))) in L; [unfold prior in R; lia|now apply does_true].
  Qed.

  (** If a core has made set n, what is true at that set's place has come to pass. *)
  Lemma latest_set c f n :
    tally P t c (Signal f) = S n ->
    exists i, op P c i = Signal f /\ In (Start c i) t /\ prior P c (Signal f) i = n.
  Proof.
    intros T. destruct (rank_reached P _ Ranked Q t c (Signal f) n) as (i & O & J & R);
      try (easy || lia).
    exists i. unfold dispatch_rank in R. rewrite O in R. eauto using ended_started.
  Qed.

  Hypotheses (Room : have_room Q) (Rest : at_rest P Q t).

  Lemma next_one_ends c i :
    i < size P c -> (forall j, j < i -> In (ending P c j) t) ->
    (forall f s, op P c i = Wait f -> In s (setters P f) ->
       prior P c (Wait f) i < tally P t s (Signal f)) ->
    In (ending P c i) t.
  Proof.
    intros L Ended Tokens.
    assert (Started : forall j, j < i -> In (Start c j) t) by eauto using ended_started.
    assert (Earlier : forall (e : nat -> event) pipes,
      (forall j, j < i -> In (e j) t) -> incl (map e (earlier P c i pipes)) t).
    { intros e pipes H x (j & <- & (? & _)%in_earlier)%in_map_iff. auto. }
    assert (D : In (Dispatch c i) t).
    { apply (at_rest_took P Q); try easy.
      - apply incl_app; auto. intros x (j & <- & ?%in_seq)%in_map_iff.
        apply (started_dispatched P Q), Started; [auto|lia].
      - intros ? ? [|depth] [= <- <-] Depth; [now apply Room in Depth|]. unfold queued.
        rewrite (count_alike _ (fun _ => false)), count_none; auto; [lia|].
        intros j ->%Started%has_true. apply andb_false_r. }
    assert (Needs : incl (needs P (Start c i)) t) by (apply incl_cons, incl_app; auto).
    assert (B : In (Start c i) t).
    { apply (at_rest_took P Q); try easy. intros New ? ? f s [= <- <-] O I.
      rewrite (waits_so_far P _ Ranked Q t c i); auto. unfold dispatch_rank. rewrite O. auto. }
    unfold ending. destruct is_instant eqn:I; auto.
    apply (at_rest_took P Q); try easy. apply incl_cons; auto. destruct (op P c i); (easy || auto).
  Qed.

  (** Only a lack of sets on flag [g] can stop a core whose other waits look back. *)
  Lemma core_goes_on c g i :
    looks_back P c g -> i < size P c ->
    (forall s, In s (setters P g) -> prior P c (Wait g) (S i) <= tally P t s (Signal g)) ->
    In (ending P c i) t.
  Proof.
    intros Back. induction i as [i IH] using lt_wf_ind. intros L Sets.
    assert (Ended : forall j, j < i -> In (ending P c j) t).
    { intros j J. apply IH; try lia. intros s <-%Sets. apply count_grows. lia. }
    apply next_one_ends; auto. intros f s O I. destruct (Nat.eq_dec f g) as [->|N].
    - eapply Nat.lt_le_trans; [|now apply Sets]. apply count_passes; [now apply does_true|lia].
    - destruct (Back i f O N) as (Own & Fewer). rewrite Own in I. destruct I as [<-|[]].
      eapply Nat.lt_le_trans; [exact Fewer|]. apply prior_ended; [lia|auto].
  Qed.

  Lemma set_is_made c g f n :
    looks_back P c g -> n < prior P c (Signal f) (size P c) ->
    (forall i s, op P c i = Signal f -> prior P c (Signal f) i = n -> In s (setters P g) ->
       prior P c (Wait g) i <= tally P t s (Signal g)) ->
    n < tally P t c (Signal f).
  Proof.
    intros Back (i & L & O%does_true & N)%count_reaches Sets.
    assert (E : In (ending P c i) t).
    { apply (core_goes_on c g); auto. intros s I. unfold prior. simpl. unfold does at 2.
      rewrite O. simpl. rewrite Nat.add_0_r. now apply Sets. }
    apply (ended_by_rank P _ Ranked Q) in E; unfold dispatch_rank in *; rewrite ?O in *;
      subst; easy.
  Qed.
End Progress.
