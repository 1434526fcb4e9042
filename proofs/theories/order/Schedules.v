(** Facts about the schedules of any program, with no condition on its flags. Only helpers. *)

From Tileproof.Order Require Export Machine.

Lemma is_same_true a b : is_same a b = true <-> b = a.
Proof.
  destruct a as [c i|c i|c i], b as [d j|d j|d j]; simpl; try easy;
    destruct (Nat.eqb_spec c d), (Nat.eqb_spec i j); split; congruence.
Qed.

Lemma has_true t e : has t e = true <-> In e t.
Proof.
  unfold has. destruct find eqn:F.
  - now apply find_some in F as (? & <-%is_same_true).
  - split; [easy|]. intros <-%(find_none _ _ F). now apply is_same_true.
Qed.

Lemma has_false t e : has t e = false <-> ~ In e t.
Proof. rewrite <- has_true. now destruct has. Qed.

Lemma has_other t e x : e <> x -> has (e :: t) x = has t x.
Proof. intros N. apply eq_true_iff_eq. rewrite !has_true. simpl. tauto. Qed.

Section Facts.
  Variable P : program.

  Lemma does_true c o i : does P c o i = true <-> op P c i = o.
  Proof. unfold does. destruct operation_eq; intuition discriminate. Qed.

  Lemma op_in_range c i : op P c i <> Work -> i < size P c.
  Proof.
    intros N. apply Nat.nle_gt. intros L. apply N. unfold op, fetch. now rewrite nth_overflow.
  Qed.

  Lemma flag_op_in_range c i : is_flag_op (op P c i) -> i < size P c.
  Proof. intros F. apply op_in_range. intros E. now rewrite E in F. Qed.

  Lemma ending_injective c i d j : ending P c i = ending P d j -> c = d /\ i = j.
  Proof. unfold ending. do 2 destruct is_instant; intros [=]; auto. Qed.

  Lemma ending_wait c i f : op P c i = Wait f -> ending P c i = Start c i.
  Proof. unfold ending, is_instant. now intros ->. Qed.

  Lemma ending_signal c i f : op P c i = Signal f -> ending P c i = Finish c i.
  Proof. unfold ending, is_instant. now intros ->. Qed.

  Lemma in_earlier c i pipes j : In j (earlier P c i pipes) <-> j < i /\ In (pipe P c j) pipes.
  Proof.
    unfold earlier. rewrite filter_In, in_seq, existsb_exists. split.
    - intros (? & p & ? & ->%Nat.eqb_eq). split; [lia|auto].
    - intros (? & ?). split; [lia|]. eauto using Nat.eqb_refl.
  Qed.

  Lemma dispatch_needs_scalar c i j :
    j < i -> pipe P c j = Scalar -> In (ending P c j) (needs P (Dispatch c i)).
  Proof. intros. apply in_or_app. right. apply in_map, in_earlier. simpl. auto. Qed.

  Lemma start_needs_start c i j :
    j < i -> pipe P c j = pipe P c i -> In (Start c j) (needs P (Start c i)).
  Proof. intros. right. apply in_or_app. left. apply in_map, in_earlier. simpl. auto. Qed.

  Lemma signal_needs_ending c i j f :
    op P c i = Signal f -> j < i -> pipe P c j = pipe P c i ->
    In (ending P c j) (needs P (ending P c i)).
  Proof.
    intros O ? ?. rewrite (ending_signal _ _ _ O). right. rewrite O.
    apply in_map, in_earlier. simpl. auto.
  Qed.

  Lemma schedule_distinct Q t : schedule P Q t -> NoDup t.
  Proof. induction 1 as [|? ? ? ? []]; now constructor. Qed.

  Lemma schedule_events Q t e : schedule P Q t -> In e t -> is_event P e.
  Proof. induction 1 as [|? ? ? ? []]; intros []; subst; auto. Qed.

  Lemma schedule_needs Q t x y : schedule P Q t -> In x (needs P y) -> In y t -> In x t.
  Proof. intros S N. induction S as [|? ? ? ? []]; intros []; subst; right; auto. Qed.

  Lemma ended_started Q t c i : schedule P Q t -> In (ending P c i) t -> In (Start c i) t.
  Proof.
    intros S. unfold ending. destruct is_instant; auto. apply (schedule_needs Q); simpl; auto.
  Qed.

  Lemma started_dispatched Q t c i : schedule P Q t -> In (Start c i) t -> In (Dispatch c i) t.
  Proof. intros S. apply (schedule_needs Q); simpl; auto. Qed.

  Lemma ended_has_all Q t e : schedule P Q t -> has_ended P t -> is_event P e -> In e t.
  Proof.
    intros S E. destruct e as [c i|c i|c i]; simpl.
    1,2: eauto using ended_started, started_dispatched.
    intros (L & I). specialize (E c i L). unfold ending in E. now rewrite I in E.
  Qed.

  Lemma tally_launch c o : tally P [] c o = 0.
  Proof. apply count_none. intros. apply andb_false_r. Qed.

  Lemma tally_grows t u c o : incl t u -> tally P t c o <= tally P u c o.
  Proof.
    intros I. apply count_weaken. intros i _. rewrite !andb_true_iff, !has_true. intuition.
  Qed.

  Lemma tally_own t c i :
    i < size P c -> ~ In (ending P c i) t ->
    tally P (ending P c i :: t) c (op P c i) = S (tally P t c (op P c i)).
  Proof.
    intros L N. apply count_one_more with i; auto.
    - apply andb_false_iff. right. now apply has_false.
    - rewrite andb_true_iff, does_true, has_true. simpl. auto.
    - intros j D. rewrite has_other; auto. intros []%ending_injective. auto.
  Qed.

  (** An event either ends an operation of some kind on some core, or leaves their tally alone. *)
  Lemma tally_step Q t e c o :
    enabled P Q t e ->
    (exists i, e = ending P c i /\ op P c i = o /\ tally P (e :: t) c o = S (tally P t c o))
    \/ (forall i, op P c i = o -> e <> ending P c i) /\ tally P (e :: t) c o = tally P t c o.
  Proof.
    intros [V N _ _ _].
    set (k := match e with Dispatch _ i | Start _ i | Finish _ i => i end).
    assert (K : forall i, e = ending P c i -> i = k /\ i < size P c).
    { intros i ->. subst k. unfold ending in *. destruct is_instant; simpl in V; tauto. }
    clearbody k.
    assert (D : e = ending P c k /\ op P c k = o \/ forall i, op P c i = o -> e <> ending P c i).
    { destruct (event_eq e (ending P c k)), (operation_eq (op P c k) o); auto;
        right; intros i O E; destruct (K i E); congruence. }
    destruct D as [(E & <-)|D].
    - left. exists k. destruct (K k E). subst e. auto using tally_own.
    - right. split; auto. apply count_alike. intros i _.
      destruct (does P c o i) eqn:O; auto. now apply has_other, D, does_true.
  Qed.

  (** No counter is ever negative. *)
  Lemma waits_within_sets Q t c f s :
    schedule P Q t -> In s (setters P f) -> tally P t c (Wait f) <= tally P t s (Signal f).
  Proof.
    intros S I. induction S as [|t e S IH E]; [rewrite tally_launch; lia|].
    pose proof (tally_grows t (e :: t) s (Signal f) (incl_tl e (incl_refl t))).
    destruct (tally_step Q t e c (Wait f) E) as [(i & X & O & ->)|(_ & ->)]; [|lia].
    rewrite (ending_wait _ _ _ O) in X. pose proof (enabled_tokens _ _ _ _ E c i f s X O I). lia.
  Qed.

  (** In one schedule, a core's finished operations of one kind are numbered from 0 to their tally,
      one to each number. *)
  Lemma number_below Q t c i :
    schedule P Q t -> In (ending P c i) t -> number P t c i < tally P t c (op P c i).
  Proof.
    induction 1 as [|t e S IH E]; [easy|]. intros I. cbn [number].
    destruct (tally_step Q t e c (op P c i) E) as [(j & _ & _ & ->)|(N & ->)];
      destruct event_eq as [X|X]; try lia; try (now destruct (N i));
      destruct I as [|I%IH]; (easy || lia).
  Qed.

  Lemma number_injective Q t c i j :
    schedule P Q t -> In (ending P c i) t -> In (ending P c j) t -> op P c i = op P c j ->
    number P t c i = number P t c j -> i = j.
  Proof.
    intros S I J O. induction S as [|t e S IH E]; [easy|]. cbn [number].
    pose proof (number_below Q t c i S) as Bi. pose proof (number_below Q t c j S) as Bj.
    rewrite O in *. destruct event_eq as [X|X], event_eq as [Y|Y].
    - rewrite X in Y. now apply ending_injective in Y.
    - destruct J as [|J%Bj]; [easy|lia].
    - destruct I as [|I%Bi]; [easy|lia].
    - destruct I, J; (easy || auto).
  Qed.

  Lemma number_reaches Q t c o n :
    schedule P Q t -> n < tally P t c o ->
    exists i, op P c i = o /\ In (ending P c i) t /\ number P t c i = n.
  Proof.
    induction 1 as [|t e S IH E]; [rewrite tally_launch; lia|]. intros L. cbn [number].
    destruct (lt_dec n (tally P t c o)) as [(i & O & I & N)%IH|G].
    - exists i. destruct event_eq as [->|]; [now destruct E|]. simpl. auto.
    - destruct (tally_step Q t e c o E) as [(i & X & <- & T)|(_ & T)]; [|lia].
      exists i. destruct event_eq; [|easy]. simpl. repeat split; auto; lia.
  Qed.
End Facts.
