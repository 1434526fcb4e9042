(** The workspace ring is safe and live, for any number of tiles, slots and vector cores.

    Model: Machine.v, and any program in which a cube core and its vector cores follow the plans of
    RingPlan.v ([runs_ring]). One vector core is the ratio 1:1, and two are 1:2.

    Promise, at every moment of every schedule: a tile is read only once it is all written
    ([ring_reads_whole_tiles]), a slot is written only once its earlier tiles are all written and
    read ([ring_never_overwrites]), neither counter passes the number of slots
    ([ring_never_overflows]), and both are zero at the end ([ring_ends_at_zero]). These cores do not
    hang if their other waits look back and no queue has depth 0 ([ring_never_hangs]).

    Where it ends: a slot is a number, so nothing is said of addresses, nor of whether one tile's
    pieces overlap. Nothing is said of a core's own buffers, or of the depth and final value of the
    events that guard them. The checker decides those for each launch. *)

From Tileproof.Order Require Export RingPlan.

(** What a cross-core flag can count to. *)
Definition counter_limit := 15.

Section Ring.
  Variables (P : program) (r : ring) (Q : queues) (t : list event).
  Hypotheses (Runs : runs_ring P r) (Schedule : schedule P Q t).

  (** The tile that an access belongs to: its core's sets before it. *)
  Definition written_tile i := prior P (cube r) (Signal (filled r)) i.
  Definition read_tile v i := prior P v (Signal (freed r)) i.

  Local Notation fills := (tally P t (cube r) (Signal (filled r))).
  Local Notation takes v := (tally P t v (Wait (filled r))).
  Local Notation frees v := (tally P t v (Signal (freed r))).
  Local Notation reclaims := (tally P t (cube r) (Wait (freed r))).

  Let One := ring_one_pipe P r Runs.

  Lemma cube_stream :
    written_tile (size P (cube r)) = tiles r
    /\ prior P (cube r) (Wait (freed r)) (size P (cube r)) = tiles r
    /\ forall i, in_ring (filled r) (freed r) (op P (cube r) i) ->
         cube_fits (filled r) (freed r) (slots r)
           (written_tile i) (prior P (cube r) (Wait (freed r)) i) (fetch P (cube r) i).
  Proof.
    apply along_stream. eapply along_follows; [| |apply Runs|apply cube_along]; simpl; auto.
  Qed.

  Lemma vector_stream v :
    In v (vectors r) ->
    read_tile v (size P v) = tiles r /\ prior P v (Wait (filled r)) (size P v) = tiles r
    /\ forall i, in_ring (filled r) (freed r) (op P v i) ->
         vector_fits (filled r) (freed r) (slots r)
           (read_tile v i) (prior P v (Wait (filled r)) i) (fetch P v i).
  Proof.
    intros V. apply along_stream.
    eapply along_follows; [| |now apply (vectors_follow P r)|apply vector_along]; simpl; auto.
  Qed.

  Local Ltac by_plan fits O :=
    destruct fits as [X|([X|X] & W)]; [rewrite O; simpl; auto|..];
    unfold op, pipe in *; rewrite X in *; simpl in O; try discriminate O; inversion O; auto.

  Lemma cube_wait i : op P (cube r) i = Wait (freed r) -> pipe P (cube r) i = Scalar.
  Proof. intros O. by_plan (proj2 (proj2 cube_stream) i) O. Qed.

  Lemma cube_set i :
    op P (cube r) i = Signal (filled r) ->
    pipe P (cube r) i = Fixpipe
    /\ prior P (cube r) (Wait (freed r)) i = S (written_tile i) - slots r.
  Proof. intros O. by_plan (proj2 (proj2 cube_stream) i) O. Qed.

  Lemma cube_write i k :
    op P (cube r) i = Write k ->
    pipe P (cube r) i = Fixpipe
    /\ prior P (cube r) (Wait (freed r)) i = S (written_tile i) - slots r
    /\ k = written_tile i mod slots r.
  Proof. intros O. by_plan (proj2 (proj2 cube_stream) i) O. Qed.

  Section Vector.
    Variable v : nat.
    Hypothesis V : In v (vectors r).

    Lemma vector_wait i : op P v i = Wait (filled r) -> pipe P v i = Scalar.
    Proof. intros O. by_plan (proj2 (proj2 (vector_stream v V)) i) O. Qed.

    Lemma vector_set i :
      op P v i = Signal (freed r) ->
      pipe P v i = Mte2 /\ prior P v (Wait (filled r)) i = S (read_tile v i).
    Proof. intros O. by_plan (proj2 (proj2 (vector_stream v V)) i) O. Qed.

    Lemma vector_read i k :
      op P v i = Read k ->
      pipe P v i = Mte2 /\ prior P v (Wait (filled r)) i = S (read_tile v i)
      /\ k = read_tile v i mod slots r.
    Proof. intros O. by_plan (proj2 (proj2 (vector_stream v V)) i) O. Qed.

    (** The invariant: the four counts chase each other round the ring. *)
    Lemma chase : reclaims <= frees v <= takes v /\ takes v <= fills <= reclaims + slots r.
    Proof.
      repeat split.
      - apply (waits_within_sets P Q); auto. now rewrite (freed_setters P r).
      - destruct (frees v) eqn:N; [lia|]. apply (latest_set P Q) in N as (i & O & B & <-); auto.
        apply (scalar_waits_passed P Q t Schedule _ _ _ vector_wait) in B.
        destruct (vector_set i O) as (_ & W). unfold read_tile in W. lia.
      - apply (waits_within_sets P Q); auto. rewrite (filled_setters P r); simpl; auto.
      - destruct fills eqn:N; [lia|]. apply (latest_set P Q) in N as (i & O & B & <-); auto.
        apply (scalar_waits_passed P Q t Schedule _ _ _ cube_wait) in B.
        destruct (cube_set i O) as (_ & W). unfold written_tile in W. lia.
    Qed.
  End Vector.

  Lemma write_is_done i k :
    op P (cube r) i = Write k -> written_tile i < fills -> In (ending P (cube r) i) t.
  Proof.
    intros (X & _)%cube_write. apply (covered_by_set P Q); auto. rewrite X. apply cube_set.
  Qed.

  Theorem ring_reads_whole_tiles v j k :
    In v (vectors r) -> op P v j = Read k -> In (Start v j) t ->
    k = read_tile v j mod slots r
    /\ forall i k', op P (cube r) i = Write k' -> written_tile i <= read_tile v j ->
         In (ending P (cube r) i) t.
  Proof.
    intros V (_ & W & K)%vector_read B; auto. split; auto. intros i k' O L.
    apply (scalar_waits_passed P Q t Schedule _ _ _ (vector_wait v V)) in B.
    apply (write_is_done i k' O). pose proof (chase v V). lia.
  Qed.

  Lemma a_lap_apart a b : a < b -> a mod slots r = b mod slots r -> a + slots r <= b.
  Proof.
    pose proof (ring_has_slots P r Runs). intros L E.
    pose proof (Nat.div_mod_eq a (slots r)). pose proof (Nat.div_mod_eq b (slots r)).
    assert (a / slots r < b / slots r) by nia. nia.
  Qed.

  Theorem ring_never_overwrites i k :
    op P (cube r) i = Write k -> In (Start (cube r) i) t ->
    k = written_tile i mod slots r
    /\ (forall v j, In v (vectors r) -> op P v j = Read k -> read_tile v j < written_tile i ->
          In (ending P v j) t)
    /\ (forall j, op P (cube r) j = Write k -> written_tile j < written_tile i ->
          In (ending P (cube r) j) t).
  Proof.
    intros (_ & W & K)%cube_write B.
    apply (scalar_waits_passed P Q t Schedule _ _ _ cube_wait) in B. repeat split; auto.
    - intros v j V (X & _ & K')%vector_read L%a_lap_apart; (congruence || auto).
      apply (covered_by_set P Q t One Schedule v j (freed r)).
      + rewrite X. now apply vector_set.
      + pose proof (chase v V). unfold read_tile in L. lia.
    - intros j O L%a_lap_apart; [|apply cube_write in O as (_ & _ & ?); congruence].
      apply (write_is_done j k O). pose proof (ring_has_vectors P r Runs). pose proof chase as C.
      destruct (vectors r) as [|v]; [easy|]. specialize (C v (or_introl eq_refl)). lia.
  Qed.

  Theorem ring_never_overflows v limit :
    slots r <= limit -> In v (vectors r) -> fills <= takes v + limit /\ frees v <= reclaims + limit.
  Proof. intros L V. pose proof (chase v V). lia. Qed.

  Theorem ring_ends_at_zero v :
    has_ended P t -> In v (vectors r) -> fills = takes v /\ frees v = reclaims.
  Proof.
    intros E V. rewrite !tally_at_end by auto.
    destruct cube_stream as (A & B & _), (vector_stream v V) as (C & D & _).
    unfold written_tile, read_tile in *. lia.
  Qed.

  Section Live.
    Hypotheses (Room : have_room Q) (Rest : at_rest P Q t).
    Hypothesis Cube : looks_back P (cube r) (freed r).
    Hypothesis Vectors : forall v, In v (vectors r) -> looks_back P v (filled r).

    Lemma every_tile_goes_round n :
      n <= tiles r -> n <= fills /\ forall v, In v (vectors r) -> n <= frees v.
    Proof.
      induction n as [|n IH]; intros L; [split; intros; lia|]. destruct IH as (_ & IH); [lia|].
      assert (F : n < fills).
      { apply (set_is_made P Q t One Schedule Room Rest _ (freed r)); auto.
        - destruct cube_stream as (T & _). unfold written_tile in T. lia.
        - rewrite (freed_setters P r Runs). intros i v (_ & ->)%cube_set N ?%IH.
          pose proof (ring_has_slots P r Runs). unfold written_tile. lia. }
      split; auto. intros v V. apply (set_is_made P Q t One Schedule Room Rest _ (filled r)); auto.
      - destruct (vector_stream v V) as (T & _). unfold read_tile in T. lia.
      - rewrite (filled_setters P r Runs). intros i s (_ & ->)%vector_set N [<-|[]]; auto.
        unfold read_tile. lia.
    Qed.

    Theorem ring_never_hangs c i :
      In c (cube r :: vectors r) -> i < size P c -> In (ending P c i) t.
    Proof.
      destruct (every_tile_goes_round (tiles r)) as (F & R); auto. intros [<-|V] L.
      - apply (core_goes_on P Q t One Schedule Room Rest _ (freed r)); auto.
        rewrite (freed_setters P r Runs). intros v <-%R.
        destruct cube_stream as (_ & <- & _). now apply count_grows.
      - apply (core_goes_on P Q t One Schedule Room Rest _ (filled r)); auto.
        rewrite (filled_setters P r Runs). intros s [<-|[]]. rewrite <- F.
        destruct (vector_stream c V) as (_ & <- & _). now apply count_grows.
    Qed.
  End Live.
End Ring.

(** Three tiles through two slots, at 1:2. Instruction 5 of the cube core writes the third. *)
Definition small := bare 2 2 3.

Lemma small_runs_ring : runs_ring small (bare_ring 2 2 3).
Proof. apply bare_runs_ring; lia. Qed.

Example ring_reads_whole_tiles_example : In (Finish 0 5) (without small one_deep [Finish 2 7]).
Proof.
  refine (proj2 (ring_reads_whole_tiles small _ one_deep _ small_runs_ring _ 2 7 0 _ _ _) 5 0 _ _);
    simulate.
Qed.

Example ring_never_overwrites_example : In (Finish 2 1) (without small one_deep [Finish 0 5]).
Proof.
  refine (proj1 (proj2 (ring_never_overwrites small _ one_deep _ small_runs_ring _ 5 0 _ _))
    2 1 _ _ _); simulate.
Qed.

Example ring_never_overflows_example tiles t :
  let P := bare 2 counter_limit tiles in
  schedule P unlimited t -> tally P t 0 (Signal 0) <= tally P t 2 (Wait 0) + counter_limit.
Proof.
  intros P S. refine (proj1 (ring_never_overflows P (bare_ring 2 counter_limit tiles) _ t _ S
    2 counter_limit _ _)); [apply bare_runs_ring|..]; simulate.
Qed.

Example ring_ends_at_zero_example :
  let t := backwards small one_deep in tally small t 1 (Signal 1) = tally small t 0 (Wait 1).
Proof. refine (proj2 (ring_ends_at_zero small _ _ small_runs_ring 1 _ _)); simulate. Qed.

Example ring_never_hangs_example n slots tiles t :
  1 <= n -> 1 <= slots -> schedule (bare n slots tiles) one_deep t ->
  ~ deadlocked (bare n slots tiles) one_deep t.
Proof.
  intros N L S (Rest & Hung). apply Hung. intros c i I.
  apply (ring_never_hangs _ (bare_ring n slots tiles) one_deep t); auto using bare_runs_ring.
  - easy.
  - apply (bare_looks_back n slots tiles 0).
  - intros [|v] V%in_seq; [lia|]. apply (bare_looks_back n slots tiles (Datatypes.S v)).
  - apply (in_seq (1 + n) 0). split; [lia|]. apply Nat.nle_gt. intros Beyond.
    unfold size, stream in I. rewrite nth_overflow in I; [easy|]. simpl. now rewrite repeat_length.
Qed.
