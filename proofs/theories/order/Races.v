(** Two instructions can be in flight together exactly when the order leaves them apart.

    Model: Machine.v and Order.v. A full queue never counts as order, so the second result is for
    unlimited queues.

    Promise: the order misses no race ([ordered_never_meet]), and in a program that can end it
    gives no false alarm ([unordered_can_meet]).

    Where it ends: which instructions share bytes is not modelled. *)

From Tileproof.Order Require Export Pairing.

Definition ordered P rank c i d j : Prop :=
  precedes P rank (ending P c i) (Start d j) \/ precedes P rank (ending P d j) (Start c i).

Theorem ordered_never_meet P rank Q t c i d j :
  ranked P rank -> ordered P rank c i d j -> schedule P Q t ->
  ~ (in_flight P t c i /\ in_flight P t d j).
Proof.
  intros R [O|O] S ((? & ?) & (? & ?)); apply (order_always_holds P rank R Q t) in O; auto.
Qed.

Example ordered_never_meet_example t :
  schedule relay unlimited t -> ~ (in_flight relay t 0 0 /\ in_flight relay t 1 1).
Proof.
  apply (ordered_never_meet relay _ _ _ _ _ _ _ relay_ranked). left.
  apply (precedes_by_test _ _ (forwards relay unlimited)). simulate.
Qed.

Section Witness.
  Variables (P : program) (rank : nat -> nat -> nat) (Q : queues).
  Hypothesis Ranked : ranked P rank.

  Lemma causes_came_before t e : schedule P Q t -> enabled P Q t e -> incl (causes P rank e) t.
  Proof.
    intros S E x X. pose proof E as [_ New Needs _ _].
    destruct (order_always_holds P rank Ranked Q (e :: t) x e) as [<-|]; simpl; auto.
    - now apply step.
    - now apply rt_step.
    - apply in_app_or in X as [X|X]; auto.
      apply in_partners in X as (? & ? & ? & ? & ? & -> & _ & _ & [=] & _).
  Qed.

  (** A schedule can be cut down to some of its events and what precedes them. *)
  Lemma least_schedule walk :
    schedule P Q walk -> forall goals, incl goals walk ->
    exists t, schedule P unlimited t /\ incl goals t /\ incl t walk
      /\ forall x, In x t -> exists y, In y goals /\ precedes P rank x y.
  Proof.
    induction 1 as [|walk e W IH E]; intros goals G.
    { exists []. repeat split; try easy. constructor. }
    destruct (in_dec event_eq e goals) as [Goal|Other].
    2: { destruct (IH goals) as (t & ? & ? & ? & ?); [|exists t; auto using incl_tl].
         intros x X. now destruct (G x X) as [<-|]. }
    destruct (IH (causes P rank e ++ remove event_eq e goals)) as (t & T & Has & Sub & Least).
    { apply incl_app; [now apply causes_came_before|].
      intros x (X & N)%in_remove. destruct (G x X) as [<-|]; easy. }
    apply incl_app_inv in Has as ((Needs & Partners)%incl_app_inv & Rest).
    destruct E as [V New Needed Tokens _]. exists (e :: t). repeat split.
    - apply step; auto. split; auto; [|easy]. intros c i f s -> O I.
      specialize (Tokens c i f s eq_refl O I).
      rewrite (waits_so_far P rank Ranked Q walk c i) in Tokens; auto.
      rewrite (waits_so_far P rank Ranked unlimited t c i); auto.
      apply (rank_reached P rank Ranked Q) in Tokens as (j & J & _ & Same); try easy.
      rewrite <- Same, <- J. apply (ended_by_rank P rank Ranked unlimited); rewrite ?J; try easy.
      apply Partners, in_partners. exists c, i, f, s, j. eauto 10 using ending_signal.
    - intros x X. destruct (event_eq x e); simpl; auto using in_in_remove.
    - intros x [|]; simpl; auto.
    - intros x [<-|(y & [Y|(Y & _)%in_remove]%in_app_or & Before)%Least]; eauto.
      + exists e. split; [auto|apply rt_refl].
      + exists e. split; auto. apply rt_trans with y; [auto|now apply rt_step].
  Qed.

  Lemma finish_follows_start t c i :
    schedule P Q t -> In (Start c i) t -> ~ precedes P rank (Finish c i) (Start c i).
  Proof.
    intros S I Before. induction S as [|t e S IH E]; [easy|]. destruct I as [->|]; auto.
    destruct (order_always_holds P rank Ranked Q _ _ _ (step _ _ _ _ S E) Before) as [|F];
      simpl; try easy; auto.
    apply (enabled_new _ _ _ _ E), (schedule_needs P Q t _ (Finish c i)); simpl; auto.
  Qed.

  Theorem unordered_can_meet walk c i d j :
    schedule P Q walk -> In (Start c i) walk -> In (Start d j) walk ->
    is_instant P c i = false -> is_instant P d j = false -> ~ ordered P rank c i d j ->
    exists t, schedule P unlimited t /\ in_flight P t c i /\ in_flight P t d j.
  Proof.
    intros W A B I J Apart.
    destruct (least_schedule walk W [Start c i; Start d j]) as (t & T & Has & _ & Least).
    { intros x [<-|[<-|[]]]; auto. }
    pose proof (finish_follows_start walk c i W A). pose proof (finish_follows_start walk d j W B).
    exists t. unfold in_flight, ordered, ending in *. rewrite I, J in *.
    repeat split; auto; try (apply Has; simpl; auto);
      intros (y & [<-|[<-|[]]] & Before)%Least; tauto.
  Qed.
End Witness.

Example unordered_can_meet_example :
  exists t, schedule relay unlimited t /\ in_flight relay t 1 1 /\ in_flight relay t 2 1.
Proof.
  apply (unordered_can_meet relay _ one_deep relay_ranked (forwards relay one_deep));
    [simulate..|].
  intros O. apply (ordered_never_meet _ _ unlimited
    (without relay unlimited [Finish 1 1; Finish 2 1]) _ _ _ _ relay_ranked O); simulate.
Qed.
