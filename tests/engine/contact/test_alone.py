"""The impulse solvers against closed forms, on contacts that are given and not found."""

import numpy as np
import pytest
from alone import posed, run_stages
from piavatar.engine.contact.arrays import Contact, Manifold, ManifoldPoint
from piavatar.engine.contact.stages import impulse_stage, restitution_stage
from piavatar.engine.runtime.arrays import table
from piavatar.engine.shot import Shot
from scenes import NO_GRAVITY, ball, momentum

DT = 1e-3


def head_on(links, levers):
    contact = table(Contact, 1, normal=(1, 0, 0))
    for end, link, lever in zip(("source", "target"), links, levers, strict=True):
        contact[end]["link"], contact[end]["lever"], contact[end]["sample"] = link, lever, -1
    return contact


@pytest.mark.parametrize("bounce", [0.0, 0.6])
def test_two_rigid_bodies_part_by_newtons_rule(bounce):
    bodies = [
        ball((0.11, 0, 0), mass=1, bounce=bounce, velocity=(-3, 0, 0)),
        ball((-0.11, 0, 0), mass=2, bounce=bounce),
    ]
    assembly = posed(Shot(bodies, 2, gravity=NO_GRAVITY), DT, 0.0)
    arrays, contacts = assembly.arrays, assembly.contacts
    contacts.pairs.assign(np.array([[0, 1]], np.int32))
    contacts.manifolds.assign(table(Manifold, 1))
    points = contacts.points.numpy().copy()
    points[0, 0, 0] = table(
        ManifoldPoint,
        1,
        next=-1,
        contact=head_on((0, 1), ((-0.11, 0, 0), (0.11, 0, 0))),
        approach=(-3, 0, 0),
        first_mobility=np.eye(3),
        second_mobility=np.eye(3) / 2,
    )[0]
    contacts.points.assign(points)
    run_stages(arrays, [impulse_stage(arrays, "DRAFT"), restitution_stage(arrays)])
    speeds = assembly.skeletons.states.numpy()["velocity"][:, 3]
    assert speeds == pytest.approx([-1 + 2 * bounce, -1 - bounce], abs=1e-3)


def test_flesh_and_a_link_exchange_momentum_and_stop_closing():
    bodies = [
        ball((-0.11, 0, 0), kind="SOFT", mass=2),
        ball((0.11, 0, 0), mass=1, velocity=(-3, 0, 0)),
    ]
    assembly = posed(Shot(bodies, 2, gravity=NO_GRAVITY), DT, 0.0)
    arrays, contacts = assembly.arrays, assembly.contacts
    pool = contacts.pool.numpy().copy()
    pool[0, :1] = head_on((1, 0), ((-0.11, 0, 0), (0.11, 0, 0)))
    pool["target"]["sample"][0, 0] = arrays.table("samples")["skin"]["position"][:, 0].argmax()
    contacts.pool.assign(pool)
    contacts.counts.fill_(1)
    run_stages(arrays, [impulse_stage(arrays, "DRAFT")])
    speed = assembly.skeletons.states.numpy()["velocity"][1, 3]
    assert speed > -3
    assert momentum(assembly, 0)[0] + speed == pytest.approx(-3, abs=1e-4)
    assert contacts.pool.numpy()["velocity"][0, 0, 0] == pytest.approx(0, abs=1e-3)
