(** Polynomials, lowest degree first, and the error of Horner's rule with fused multiply-add.

    The bound allows for an error in the argument and for underflow. *)

From Coquelicot Require Import Coquelicot.
From Tileproof.Fast Require Export Operations.

Fixpoint horner t cs x :=
  match cs with
  | [] => 0
  | c :: rest => match rest with [] => c | _ => nearest t (horner t rest x * x + c) end
  end.

Fixpoint polynomial cs x := match cs with [] => 0 | c :: rest => polynomial rest x * x + c end.

Notation majorant cs := (polynomial (map Rabs cs)).

(** For arguments up to [x] in size, and off by [d]. A rounding costs [v] of its size, and [e]. *)
Fixpoint stepwise v e cs x d :=
  match cs with
  | [] => 0
  | _ :: rest => (stepwise v e rest x d * x + majorant rest x * d) * (1 + v) + v * majorant cs x + e
  end.

Lemma polynomial_size cs x most : Rabs x <= most -> Rabs (polynomial cs x) <= majorant cs most.
Proof.
  intros H. induction cs; simpl; [rewrite Rabs_R0; lra |].
  auto using abs_sum, abs_product, Rle_refl.
Qed.

Lemma stepwise_error (t : format) e cs x y most d :
  loss t <= e -> Rabs x <= most -> Rabs y <= most -> Rabs (y - x) <= d ->
  Rabs (horner t cs y - polynomial cs x) <= stepwise (roundoff t) e cs most d.
Proof.
  intros He Hx Hy Hd. induction cs as [| c rest IH]; [simpl; apply Rabs_le; lra |].
  pose proof (polynomial_size (c :: rest) x most Hx) as Hs. cbn [stepwise].
  set (b := stepwise _ _ rest _ _ * most + _). set (p := polynomial (c :: rest) x) in *.
  set (w := horner t rest y * y + c).
  assert (Hw : Rabs (w - p) <= b).
  { replace (w - p) with ((horner t rest y - polynomial rest x) * y + polynomial rest x * (y - x))
      by (unfold w, p; simpl; ring).
    apply abs_sum; apply abs_product; auto using polynomial_size. }
  assert (Hr : Rabs (nearest t w - w) <= roundoff t * (b + majorant (c :: rest) most) + loss t).
  { apply nearest_near. replace w with (w - p + p) by ring. now apply abs_sum. }
  assert (Hh : Rabs (horner t (c :: rest) y - w) <= Rabs (nearest t w - w)).
  { destruct rest; [| apply Rle_refl].
    replace (horner t [c] y - w) with 0 by (unfold w; simpl; ring).
    rewrite Rabs_R0. apply Rabs_pos. }
  eapply Rle_trans; [apply (abs_via w); [exact Hh | exact Hw] | lra].
Qed.

Fixpoint weighted n cs x :=
  match cs with [] => 0 | c :: rest => weighted (Pos.succ n) rest x * x + IZR (Z.pos n) * c end.

Definition slope cs x := weighted 1 (tl cs) x.

Lemma slope_cons c cs x : slope (c :: cs) x = slope cs x * x + polynomial cs x.
Proof.
  assert (E : forall cs n, weighted (Pos.succ n) cs x = weighted n cs x + polynomial cs x).
  { clear. induction cs as [| c cs IH]; intros n; cbn [weighted polynomial]; [ring |].
    rewrite IH, Pos2Z.inj_succ, succ_IZR. ring. }
  unfold slope. destruct cs; cbn [tl weighted polynomial]; rewrite ?E; ring.
Qed.

Lemma polynomial_derivative cs (x : R) : is_derive (fun x : R => polynomial cs x) x (slope cs x).
Proof.
  induction cs as [| c cs IH]; cbn [polynomial]; auto_derive; try easy; [eexists; exact IH |].
  rewrite (is_derive_unique _ _ _ IH), slope_cons. ring.
Qed.

(** A closed form above [stepwise], whose size is linear in the degree. *)
Definition horner_bound v e cs x d :=
  (1 + v) ^ length cs *
  (v * majorant cs x + (v * x + d) * slope (map Rabs cs) x + e * polynomial (map (fun _ =>
    1) cs) x).

Ltac expand := cbv [horner_bound slope weighted Pos.succ polynomial map length tl].

Lemma stepwise_closed v e cs x d :
  0 <= v -> 0 <= e -> 0 <= x -> 0 <= d -> stepwise v e cs x d <= horner_bound v e cs x d.
Proof.
  intros V E X D. induction cs as [| c cs IH]; [expand; simpl; lra |].
  assert (M : forall cs, 0 <= majorant cs x).
  { intros ds. apply Rle_trans with (1 := Rabs_pos (polynomial ds x)), polynomial_size.
    rewrite Rabs_pos_eq; lra. }
  assert (K : 1 <= (1 + v) ^ length cs) by (apply pow_R1_Rle; lra).
  pose proof (Rmult_le_pos _ _ (M cs) D) as A. pose proof (Rmult_le_pos _ _ V (M (c :: cs))) as B.
  unfold horner_bound in *. cbn [stepwise map length pow] in *. rewrite slope_cons.
  cbn [polynomial] in *.
  apply (Rmult_le_compat_r (x * (1 + v))) in IH; [| apply Rmult_le_pos; lra].
  set (k := (1 + v) ^ length cs) in *.
  assert (K1 : 0 <= k * (1 + v) - (1 + v)) by (clear - K V; nra).
  assert (K2 : 0 <= k * (1 + v) - 1) by lra.
  pose proof (Rmult_le_pos _ _ K1 A). pose proof (Rmult_le_pos _ _ K2 B).
  pose proof (Rmult_le_pos _ _ K2 E). lra.
Qed.

Lemma horner_error (t : format) e cs x y most d :
  loss t <= e -> Rabs x <= most -> Rabs y <= most -> Rabs (y - x) <= d ->
  Rabs (horner t cs y - polynomial cs x) <= horner_bound (roundoff t) e cs most d.
Proof.
  sane t. intros He Hx Hy Hd.
  apply Rle_trans with (1 := stepwise_error t e cs x y most d He Hx Hy Hd).
  pose proof (Rabs_pos x). pose proof (Rabs_pos (y - x)). apply stepwise_closed; lra.
Qed.
