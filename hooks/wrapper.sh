#!/bin/sh
# Created by `git delta init`.
