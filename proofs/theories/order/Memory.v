(** A program with no race leaves the same memory under every schedule.

    Model: Machine.v, with a memory of cells. An instruction writes some cells, with values that
    depend only on the cells that it reads. It does so at its ending; by Races.v nothing that
    clashes with it is in flight meanwhile.

    Promise: [race_free_memory_is_fixed], for any two schedules that end, whatever their queues.

    Where it ends: any two writes to one cell clash here. The checker also admits like atomics,
    equal fills and twin stores, which this does not cover. Nor are registers modelled. *)

From Tileproof.Order Require Export Races.

Section Memory.
  Variables (P : program) (rank : nat -> nat -> nat) (value : Type).
  Definition memory := nat -> value.

  (** By core, index and cell. *)
  Variables reads writes : nat -> nat -> nat -> bool.
  Variable result : nat -> nat -> memory -> memory.
  Hypothesis Reads : forall c i m m',
    (forall a, reads c i a = true -> m a = m' a) -> forall a, result c i m a = result c i m' a.

  Definition spoils c i d j a := writes c i a && (reads d j a || writes d j a).

  Definition race_free : Prop :=
    forall c i d j a, (c, i) <> (d, j) -> spoils c i d j a = true -> ordered P rank c i d j.

  Definition effect e (m : memory) : memory :=
    let '(Dispatch c i | Start c i | Finish c i) := e in
    fun a =>
      if event_eq e (ending P c i) then if writes c i a then result c i m a else m a else m a.

  Definition memory_after (t : list event) (initial : memory) := fold_right effect initial t.

  Hypothesis Free : race_free.

  Lemma effect_cases e :
    (forall m a, effect e m a = m a)
    \/ exists c i, e = ending P c i
         /\ forall m a, effect e m a = if writes c i a then result c i m a else m a.
  Proof. destruct e as [c i|c i|c i]; unfold effect; destruct event_eq; eauto. Qed.

  Lemma effect_alike e m m' : (forall a, m a = m' a) -> forall a, effect e m a = effect e m' a.
  Proof.
    intros H a. destruct (effect_cases e) as [E|(c & i & _ & E)]; rewrite !E; auto.
    destruct writes; auto.
  Qed.

  Lemma start_precedes_ending c i : precedes P rank (Start c i) (ending P c i).
  Proof. unfold ending. destruct is_instant; [apply rt_refl|apply rt_step; simpl; auto]. Qed.

  Lemma unordered_commute x y m a :
    ~ precedes P rank x y -> ~ precedes P rank y x ->
    effect x (effect y m) a = effect y (effect x m) a.
  Proof.
    intros XY YX. destruct (effect_cases x) as [X|(c & i & Ex & X)].
    { rewrite X. apply effect_alike. auto. }
    destruct (effect_cases y) as [Y|(d & j & Ey & Y)].
    { rewrite Y. apply effect_alike. auto. }
    assert (Apart : forall b, spoils c i d j b = false /\ spoils d j c i b = false).
    { assert (N : (c, i) <> (d, j)) by (intros [= <- <-]; subst; apply XY, rt_refl).
      intros b. subst. split; apply not_true_iff_false; intros [O|O]%Free; auto;
        pose proof (rt_trans _ _ _ _ _ O (start_precedes_ending _ _)); auto. }
    unfold spoils in Apart. rewrite X, !Y, X. pose proof (Apart a) as (A & _).
    destruct (writes c i a), (writes d j a); auto; [now rewrite orb_true_r in A|..];
      apply Reads; intros b B; rewrite ?X, ?Y; destruct (Apart b) as (B1 & B2); rewrite B in *.
    - now destruct (writes d j b).
    - now destruct (writes c i b).
  Qed.

  (** Nothing in it comes before what precedes it. Unlike a schedule, it stays so if cut. *)
  Fixpoint keeps_order (t : list event) : Prop :=
    match t with
    | [] => True
    | e :: before => (forall x, In x before -> ~ precedes P rank e x) /\ keeps_order before
    end.

  Lemma schedule_keeps_order Q t : ranked P rank -> schedule P Q t -> keeps_order t.
  Proof.
    intros R. induction 1 as [|t e S IH E]; split; auto. intros x X Before.
    now apply (enabled_new _ _ _ _ E), (order_always_holds P rank R Q t e x).
  Qed.

  Lemma move_to_front later e before m :
    keeps_order (later ++ e :: before) -> (forall x, In x later -> ~ precedes P rank e x) ->
    keeps_order (e :: later ++ before)
    /\ forall a, memory_after (later ++ e :: before) m a = memory_after (e :: later ++ before) m a.
  Proof.
    induction later as [|x later IH]; simpl; [auto|]. intros (First & K) Apart.
    destruct IH as ((E & K') & Same); auto. repeat split; auto.
    - intros y [|]; auto.
    - intros y Y. apply First. rewrite in_app_iff in *. simpl. tauto.
    - intros a. rewrite (effect_alike x _ _ Same). apply unordered_commute; auto using in_elt.
  Qed.

  Lemma orders_agree m t : forall u,
    keeps_order t -> keeps_order u -> (forall e, In e t <-> In e u) ->
    forall a, memory_after t m a = memory_after u m a.
  Proof.
    induction t as [|e t IH]; intros u T U Same a.
    { destruct u as [|x]; [easy|]. destruct (proj2 (Same x)). simpl. auto. }
    destruct (in_split e u) as (later & before & ->); [apply Same; simpl; auto|].
    assert (Once : forall l, keeps_order (e :: l) -> ~ In e l).
    { intros l (H & _) I. apply (H e I), rt_refl. }
    destruct (move_to_front later e before m U) as (U' & ->).
    - intros x X. destruct (proj2 (Same x)) as [<-|]; [auto using in_or_app| |now apply T].
      exfalso. apply in_split in X as (l & r & ->). clear - U Once.
      induction l; [|now apply IHl, U]. apply (Once _ U), in_elt.
    - apply effect_alike, IH; [apply T|apply U'|]. intros x.
      pose proof (Once _ T) as A. pose proof (Once _ U') as B. specialize (Same x).
      rewrite in_app_iff in *. simpl in Same. clear - Same A B.
      destruct (event_eq e x) as [<-|]; tauto.
  Qed.

  Theorem race_free_memory_is_fixed Q Q' t u initial a :
    ranked P rank -> schedule P Q t -> schedule P Q' u -> has_ended P t -> has_ended P u ->
    memory_after t initial a = memory_after u initial a.
  Proof.
    intros R T U ? ?. apply orders_agree; eauto using schedule_keeps_order.
    split; eauto using ended_has_all, schedule_events.
  Qed.
End Memory.

(** In [relay], instruction 0 of core 0 and instruction 3 each turn cell 0 from n to 2n + index. *)
Definition touches c i a := (c =? 0) && ((i =? 0) || (i =? 3)) && (a =? 0).
Definition doubling c i (m : memory nat) : memory nat :=
  fun _ => if touches c i 0 then 2 * m 0 + i else 0.

Example race_free_memory_is_fixed_example initial :
  memory_after relay nat touches doubling (forwards relay one_deep) initial 0
  = memory_after relay nat touches doubling (backwards relay unlimited) initial 0.
Proof.
  apply race_free_memory_is_fixed
    with (rank := dispatch_rank relay) (reads := touches) (Q := one_deep) (Q' := unlimited);
    [| |exact relay_ranked|simulate..].
  - intros c i m m' H a. unfold doubling. destruct touches eqn:T; auto.
  - assert (B : precedes relay (dispatch_rank relay) (ending relay 0 0) (Start 0 3)).
    { apply (precedes_by_test _ _ (forwards relay one_deep)). simulate. }
    intros c i d j a N. unfold spoils, touches, ordered.
    rewrite orb_diag, !andb_true_iff, !orb_true_iff, !Nat.eqb_eq.
    intros (((-> & [->| ->]) & _) & (-> & [->| ->]) & _); tauto.
Qed.
