(** The workspace ring of the Ascend matmul: what each core does, and what it means to follow that.

    Model: device/src/kernels/ascend/{cube,vector}.rs, as seen through the two cross-core flags and the
    workspace. A stream may hold any other instructions between those of its plan.

    Promise: the counts of sets and waits at each place in such a stream. Ring.v argues from those.

    Where it ends: RingTable.v and a Rust test compare the plans with the real programs. *)

From Tileproof.Order Require Export Progress.

Notation Mte2 := 1 (only parsing).
Notation Fixpipe := 2 (only parsing).

Section Plans.
  Variables filled freed slots tiles : nat.

  Definition cube_turn n : list instruction :=
    (if slots <=? n then [On Scalar (Wait freed)] else [])
    ++ [On Fixpipe (Write (n mod slots)); On Fixpipe (Signal filled)].

  Definition cube_plan : list instruction :=
    flat_map cube_turn (seq 0 tiles) ++ repeat (On Scalar (Wait freed)) (min tiles slots).

  Definition vector_turn n : list instruction :=
    [On Scalar (Wait filled); On Mte2 (Read (n mod slots)); On Mte2 (Signal freed)].

  Definition vector_plan : list instruction := flat_map vector_turn (seq 0 tiles).

  Definition is_access o : Prop := match o with Read _ | Write _ => True | _ => False end.

  Definition in_ring o : Prop :=
    match o with Signal f | Wait f => f = filled \/ f = freed | _ => is_access o end.

  (** An access in a plan stands for any number: a tile is stored in pieces, and a vector core may
      have many strips of it, or none. *)
  Inductive follows : list instruction -> list instruction -> Prop :=
  | follows_end : follows [] []
  | follows_next x plan code : follows plan code -> follows (x :: plan) (x :: code)
  | follows_other x plan code : ~ in_ring (op_of x) -> follows plan code -> follows plan (x :: code)
  | follows_again x plan code :
      is_access (op_of x) -> follows (x :: plan) code -> follows (x :: plan) (x :: code)
  | follows_none x plan code : is_access (op_of x) -> follows plan code -> follows (x :: plan) code.

  Lemma follows_itself plan : follows plan plan.
  Proof. induction plan; now constructor. Qed.

  Section Along.
    (** The flag that a core sets, the one that it waits for, and what may stand after so many sets
        and waits. *)
    Variables (f g : nat) (fits : nat -> nat -> instruction -> Prop).
    Hypotheses (Sets : in_ring (Signal f)) (Waits : in_ring (Wait g)).

    Definition one_if o x := if operation_eq (op_of x) o then 1 else 0.

    (** It takes the counts from [s] and [w] to [s'] and [w']. *)
    Fixpoint along s w (code : list instruction) s' w' : Prop :=
      match code with
      | [] => s = s' /\ w = w'
      | x :: rest =>
          (in_ring (op_of x) -> fits s w x)
          /\ along (one_if (Signal f) x + s) (one_if (Wait g) x + w) rest s' w'
      end.

    Lemma along_app a b s1 w1 s2 w2 : forall s w,
      along s w a s1 w1 -> along s1 w1 b s2 w2 -> along s w (a ++ b) s2 w2.
    Proof. induction a; simpl; intros s w []; subst; auto. Qed.

    Lemma along_follows plan code s' w' :
      follows plan code -> forall s w, along s w plan s' w' -> along s w code s' w'.
    Proof.
      assert (Z : forall x, is_access (op_of x) \/ ~ in_ring (op_of x) ->
                    one_if (Signal f) x = 0 /\ one_if (Wait g) x = 0).
      { intros x H. unfold one_if. split; destruct operation_eq as [E|]; auto;
          rewrite E in H; now destruct H. }
      induction 1 as [|x|x|x|x]; intros s w; cbn [along] in *; [auto|intuition|..];
        destruct (Z x) as (A & B); auto; rewrite A, B in *; simpl; intuition.
    Qed.

    Lemma along_stream P c s' w' :
      along 0 0 (stream P c) s' w' ->
      prior P c (Signal f) (size P c) = s' /\ prior P c (Wait g) (size P c) = w'
      /\ forall i, in_ring (op P c i) ->
           fits (prior P c (Signal f) i) (prior P c (Wait g) i) (fetch P c i).
    Proof.
      unfold prior, does, size, op, fetch. set (none := On Scalar Work).
      set (seen := fun code o =>
        count (fun i => if operation_eq (op_of (nth i code none)) o then true else false)).
      assert (First : forall x code o i, seen (x :: code) o (S i) = one_if o x + seen code o i).
      { intros. unfold seen, one_if. rewrite count_first. cbn [nth]. now destruct operation_eq. }
      enough (H : forall code s w, along s w code s' w' ->
        s + seen code (Signal f) (length code) = s' /\ w + seen code (Wait g) (length code) = w'
        /\ forall i, in_ring (op_of (nth i code none)) ->
             fits (s + seen code (Signal f) i) (w + seen code (Wait g) i) (nth i code none))
        by apply H.
      induction code as [|x code IH]; intros s w.
      - intros []. unfold seen. simpl. do 2 (split; [lia|]). intros [|] [].
      - intros (X & (A & B & C)%IH). cbn [length]. rewrite !First. do 2 (split; [lia|]).
        intros [|i]; cbn [nth].
        + unfold seen. simpl. now rewrite !Nat.add_0_r.
        + rewrite !First, !Nat.add_assoc, (Nat.add_comm s), (Nat.add_comm w). apply C.
    Qed.
  End Along.

  Lemma one_if_same p o : one_if o (On p o) = 1.
  Proof. unfold one_if. now destruct operation_eq. Qed.

  Definition cube_fits sets waits x : Prop :=
    x = On Scalar (Wait freed)
    \/ (x = On Fixpipe (Write (sets mod slots)) \/ x = On Fixpipe (Signal filled))
       /\ waits = S sets - slots.

  Definition vector_fits sets waits x : Prop :=
    x = On Scalar (Wait filled)
    \/ (x = On Mte2 (Read (sets mod slots)) \/ x = On Mte2 (Signal freed)) /\ waits = S sets.

  Lemma cube_along : along filled freed cube_fits 0 0 cube_plan tiles tiles.
  Proof.
    apply along_app with tiles (tiles - slots).
    - induction tiles as [|n IH]; [easy|]. rewrite seq_S, flat_map_app.
      apply (along_app _ _ _ _ _ _ _ _ _ _ _ IH). unfold cube_turn, cube_fits.
      cbn [flat_map Nat.add]. destruct (Nat.leb_spec slots n); cbn [along app];
        rewrite !one_if_same; cbn -[Nat.sub Nat.modulo]; intuition lia.
    - assert (E : tiles - slots + min tiles slots = tiles) by lia. revert E.
      generalize (tiles - slots). induction (min tiles slots) as [|n IH]; intros w E.
      + simpl. lia.
      + split; [now left|]. rewrite one_if_same. apply IH. lia.
  Qed.

  Lemma vector_along : along freed filled vector_fits 0 0 vector_plan tiles tiles.
  Proof.
    unfold vector_plan. induction tiles as [|n IH]; [easy|]. rewrite seq_S, flat_map_app.
    apply (along_app _ _ _ _ _ _ _ _ _ _ _ IH). unfold vector_turn, vector_fits.
    cbn [along app flat_map]. rewrite !one_if_same. cbn -[Nat.modulo]. intuition.
  Qed.
End Plans.

(** A cube core and its vector cores, within a program that may have others. *)
Record ring := {
  cube : nat; vectors : list nat; filled : nat; freed : nat; slots : nat; tiles : nat
}.

Record runs_ring P r : Prop := {
  ring_one_pipe : one_pipe P;
  ring_has_slots : 1 <= slots r;
  ring_has_vectors : vectors r <> [];
  filled_setters : setters P (filled r) = [cube r];
  freed_setters : setters P (freed r) = vectors r;
  cube_follows :
    follows (filled r) (freed r) (cube_plan (filled r) (freed r) (slots r) (tiles r))
      (stream P (cube r));
  vectors_follow : forall v, In v (vectors r) ->
    follows (filled r) (freed r) (vector_plan (filled r) (freed r) (slots r) (tiles r)) (stream P v)
}.

(** The bare protocol, with [n] vector cores. *)
Definition bare_ring n slots tiles : ring :=
  {| cube := 0; vectors := seq 1 n; filled := 0; freed := 1; slots := slots; tiles := tiles |}.

Definition ring_program (cube_code : list instruction) vector_code n : program :=
  {| streams := cube_code :: repeat vector_code n;
     is_serial := fun _ pipe => pipe =? Scalar;
     setters := fun flag => if flag =? 1 then seq 1 n else [0] |}.

Definition bare n slots tiles :=
  ring_program (cube_plan 0 1 slots tiles) (vector_plan 0 1 slots tiles) n.

Lemma ring_program_vector a b n v : In v (seq 1 n) -> stream (ring_program a b n) v = b.
Proof.
  intros ?%in_seq. destruct v as [|v]; [lia|]. unfold stream. simpl.
  apply (repeat_spec n), nth_In. rewrite repeat_length. lia.
Qed.

Lemma bare_instructions n slots tiles c i :
  is_flag_op (op (bare n slots tiles) c i) ->
  In (fetch (bare n slots tiles) c i)
    (if c =? 0 then [On Scalar (Wait 1); On Fixpipe (Signal 0)]
     else [On Scalar (Wait 0); On Mte2 (Signal 1)]).
Proof.
  intros F. pose proof (nth_In _ (On Scalar Work) (flag_op_in_range _ _ _ F)) as I.
  unfold op in F. fold (fetch (bare n slots tiles) c i) in I.
  revert F I. generalize (fetch (bare n slots tiles) c i). intros x F. unfold stream.
  destruct c as [|c]; simpl.
  - intros [(k & _ & I)%in_flat_map|I%repeat_spec]%in_app_or; auto. unfold cube_turn in I.
    destruct (slots <=? k); simpl in I; intuition; now subst.
  - destruct (nth_in_or_default c (repeat (vector_plan 0 1 slots tiles) n) [])
      as [->%repeat_spec| ->]; [|easy].
    intros (k & _ & I)%in_flat_map. simpl in I. intuition; now subst.
Qed.

(** So the hypotheses of Ring.v can be met at every size and ratio. *)
Lemma bare_runs_ring n slots tiles :
  1 <= n -> 1 <= slots -> runs_ring (bare n slots tiles) (bare_ring n slots tiles).
Proof.
  intros N L. split; auto.
  - intros c i j F O. pose proof (bare_instructions _ _ _ _ _ F) as J. rewrite <- O in F.
    apply bare_instructions in F. unfold op, pipe in *.
    destruct (c =? 0); destruct F as [A|[A|[]]], J as [B|[B|[]]]; now rewrite <- A, <- B in *.
  - destruct n; [lia|easy].
  - apply follows_itself.
  - intros v V. unfold bare. rewrite ring_program_vector; auto. apply follows_itself.
Qed.

Lemma bare_looks_back n slots tiles c :
  looks_back (bare n slots tiles) c (if c =? 0 then 1 else 0).
Proof.
  intros i f O N. exfalso. pose proof (bare_instructions n slots tiles c i) as J.
  rewrite O in J. unfold op in O.
  destruct (c =? 0); destruct (J I) as [A|[A|[]]]; rewrite <- A in O; simpl in O; congruence.
Qed.
