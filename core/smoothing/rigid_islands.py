"""The islands of a skin that one bone moves whole, such as an eye, a sword or a puppet's head."""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Array
from ..geometry.contacts import Contacts
from ..geometry.surface import Surface


def find_joints(surface: Surface, contacts: Contacts, is_moved_by: csr_array) -> Array:
    """(c,) the contacts at which a rigid island is meant to turn freely, given the (N, bones) flags of the points.

    Its bone must have no part in the other island. Two boundaries that meet are a seam, and never a joint. Nor are
    there joints if all islands are rigid, since only their contacts are then left to smooth.
    """
    points, bones = is_moved_by.nonzero()
    shape = surface.island_count, is_moved_by.shape[1]
    uses = csr_array((np.ones(len(points), bool), (surface.islands[points], bones)), shape=shape)
    bone_counts = np.diff(uses.indptr)
    if bone_counts.max() <= 1:
        return np.zeros(len(contacts.points), bool)
    corners = surface.triangles[contacts.triangles]
    here, there = surface.islands[contacts.points], surface.islands[corners[:, 0]]
    is_joint = np.minimum(bone_counts[here], bone_counts[there]) == 1
    is_joint[is_joint] = uses[here[is_joint]].multiply(uses[there[is_joint]]).sum(axis=1) == 0
    meets_boundary = (surface.boundary[corners] * contacts.barycentric).sum(axis=1) > 1 / 2
    return is_joint & ~(surface.boundary[contacts.points] & meets_boundary)
