(** What any timing of a program may do.

    Model: the six rules at the head of device/src/program/mod.rs, in which an instruction is
    dispatched, starts and finishes. A schedule is a list of such events, the latest first. It is
    also the state, which consists of the events that have happened. Nothing here speaks of pairs
    of sets and waits, or of an order: a flag is a count of sets and a count of waits for each core.

    Promise: none. These are the definitions that the other files speak of.

    Where it ends: that these rules are those of the Rust, or of any chip, is not proved. Counters
    never wrap or saturate here, so staying within their depth is a separate result. *)

From Coq Require Export Arith Bool Lia List.
From Tileproof.Order Require Export Counting.
Export ListNotations.

(** Cores, pipes and flags are numbers. Only the scalar pipe is special. *)
Notation Scalar := 0 (only parsing).

(** [Read] and [Write] are work that touches a slot of a ring. Timing treats them as any [Work]. *)
Inductive operation :=
| Work
| Read (slot : nat)
| Write (slot : nat)
| Signal (flag : nat) (* Op::Set *)
| Wait (flag : nat)
| Drain
| Join (pipes : list nat).

Record instruction := On { pipe_of : nat; op_of : operation }.

Record program := {
  streams : list (list instruction); (* for each core, in dispatch order *)
  is_serial : nat -> nat -> bool; (* by core and pipe *)
  setters : nat -> list nat (* by flag: the cores that a wait needs a set from *)
}.

(** How many instructions each pipe of each core can queue, if there is a limit. *)
Definition queues := nat -> nat -> option nat.
Definition unlimited : queues := fun _ _ => None.

(** Each names a core and an index in its stream. *)
Inductive event := Dispatch (c i : nat) | Start (c i : nat) | Finish (c i : nat).

Definition operation_eq (a b : operation) : {a = b} + {a <> b}.
Proof. repeat decide equality. Defined.

Definition event_eq (a b : event) : {a = b} + {a <> b}.
Proof. decide equality; apply Nat.eq_dec. Defined.

Definition is_same (a b : event) : bool :=
  match a, b with
  | Dispatch c i, Dispatch d j | Start c i, Start d j | Finish c i, Finish d j =>
      if c =? d then i =? j else false
  | _, _ => false
  end.

Definition has (t : list event) (e : event) : bool := if find (is_same e) t then true else false.

Section Rules.
  Variable P : program.

  Definition stream c := nth c (streams P) [].
  Definition size c := length (stream c).
  Definition fetch c i := nth i (stream c) (On Scalar Work).
  Definition pipe c i := pipe_of (fetch c i).
  Definition op c i := op_of (fetch c i).
  Definition does c o i : bool := if operation_eq (op c i) o then true else false.

  (** Rule 5: these start and finish in one step, which is their [Start]. *)
  Definition is_instant c i := match op c i with Wait _ | Drain | Join _ => true | _ => false end.
  Definition ending c i := if is_instant c i then Start c i else Finish c i.

  Definition is_event e : Prop :=
    match e with
    | Dispatch c i | Start c i => i < size c
    | Finish c i => i < size c /\ is_instant c i = false
    end.

  (** The instructions before [i] on some pipes of its core. *)
  Definition earlier c i (pipes : list nat) : list nat :=
    filter (fun j => existsb (Nat.eqb (pipe c j)) pipes) (seq 0 i).

  (** The pipes whose earlier work must have finished before an instruction starts. *)
  Definition awaited c i : list nat :=
    (if is_serial P c (pipe c i) then [pipe c i] else [])
    ++ match op c i with Drain => [pipe c i] | Join pipes => pipes | _ => [] end.

  (** Rules 1, 2, 4 and 5: what must have happened on an event's own core. *)
  Definition needs e : list event :=
    match e with
    | Dispatch c i => map (Dispatch c) (seq 0 i) ++ map (ending c) (earlier c i [Scalar])
    | Start c i =>
        Dispatch c i
        :: map (Start c) (earlier c i [pipe c i]) ++ map (ending c) (earlier c i (awaited c i))
    | Finish c i =>
        Start c i
        :: match op c i with Signal _ => map (ending c) (earlier c i [pipe c i]) | _ => [] end
    end.

  (** How many times a core has finished an operation. *)
  Definition tally t c o : nat := count (fun i => does c o i && has t (ending c i)) (size c).

  (** Every setter is ahead of this core's waits: there is one queue of sets for each setter. *)
  Definition has_tokens t e : Prop :=
    forall c i f s, e = Start c i -> op c i = Wait f -> In s (setters P f) ->
    tally t c (Wait f) < tally t s (Signal f).

  (** What stands in the queue that instruction [i] is next to enter. *)
  Definition queued t c i : nat :=
    count (fun j => (pipe c j =? pipe c i) && negb (has t (Start c j))) i.

  Definition has_room (Q : queues) t e : Prop :=
    forall c i depth, e = Dispatch c i -> Q c (pipe c i) = Some depth -> queued t c i < depth.

  Record enabled Q t e : Prop := {
    enabled_event : is_event e;
    enabled_new : ~ In e t;
    enabled_needs : incl (needs e) t;
    enabled_tokens : has_tokens t e;
    enabled_room : has_room Q t e
  }.

  (** It need not be at its end, so a claim about all schedules holds at every moment of each. *)
  Inductive schedule Q : list event -> Prop :=
  | launch : schedule Q []
  | step t e : schedule Q t -> enabled Q t e -> schedule Q (e :: t).

  Definition at_rest Q t : Prop := forall e, ~ enabled Q t e.
  (** Rule 6. *)
  Definition has_ended t : Prop := forall c i, i < size c -> In (ending c i) t.
  Definition deadlocked Q t : Prop := at_rest Q t /\ ~ has_ended t.
  Definition in_flight t c i : Prop := In (Start c i) t /\ ~ In (ending c i) t.

  Definition is_flag_op o : Prop := match o with Signal _ | Wait _ => True | _ => False end.

  (** How many like operations its core finished before this one, in this schedule. The wait with
      number n uses up each setter's set with number n. *)
  Fixpoint number t c i : nat :=
    match t with
    | [] => 0
    | e :: before => if event_eq e (ending c i) then tally before c (op c i) else number before c i
    end.
End Rules.
